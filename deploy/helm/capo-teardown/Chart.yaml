apiVersion: v2
name: capo-teardown
description: Finishes the deletion of Cluster API clusters on OpenStack, with a durable Temporal workflow
type: application
version: 0.7.0
appVersion: 0.7.0
keywords: [cluster-api, openstack, temporal]

"""Barbican's own WSGI script insists on a pipeline in /etc."""

from paste import deploy

application = deploy.loadapp("config:/usr/share/barbican-common/barbican-api-paste.ini")

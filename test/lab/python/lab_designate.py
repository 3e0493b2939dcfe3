"""A Designate backend without a DNS server: every change counts as served at once."""

from designate import context, dnsutils
from designate.backend import impl_fake
from designate.worker.tasks import zone


class Backend(impl_fake.FakeBackend):
    __plugin_name__ = "lab"


def served_serial(task):
    if task.zone.action == "DELETE":
        return 0
    # The task's own copy of the zone can be older than the change.
    admin = context.DesignateContext.get_admin_context(all_tenants=True)
    return task.storage.get_zone(admin, task.zone.id).serial


# The worker itself, and not its backend, notifies and polls the name servers.
dnsutils.notify = lambda *args, **kwargs: None
zone.PollForZone._get_serial = served_serial

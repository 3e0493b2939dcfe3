"""A Designate backend without a DNS server: every change counts as served at once."""

from designate import dnsutils
from designate.backend import impl_fake
from designate.worker.tasks import zone


class Backend(impl_fake.FakeBackend):
    __plugin_name__ = "lab"


# The worker itself, and not its backend, notifies and polls the name servers.
dnsutils.notify = lambda *args, **kwargs: None
zone.PollForZone._get_serial = lambda task: 0 if task.zone.action == "DELETE" else task.zone.serial

"""Reports what ovn-controller would, and wires nothing: chassis.py SOUTHBOUND_SOCKET."""

import subprocess
import sys

from ovs import poller
from ovs.db import idl

REMOTE, NAME = sys.argv[1], "lab"


def register():
    sbctl = ["ovn-sbctl", f"--db={REMOTE}"]
    if subprocess.check_output([*sbctl, "find", "Chassis", f"name={NAME}"]):
        return
    commands = f"""
        --id=@encap create Encap type=geneve ip=127.0.0.1 chassis_name={NAME} --
        --id=@chassis create Chassis name={NAME} hostname={NAME} encaps=@encap
            other_config:ovn-cms-options=enable-chassis-as-gw
            other_config:ovn-bridge-mappings="public:br-ex" --
        create Chassis_Private name={NAME} chassis=@chassis
    """
    subprocess.check_call([*sbctl, *commands.split()])


def claim_ports(database):
    """Neutron turns a port ACTIVE when its chassis has claimed it and says that it is up."""
    for chassis in database.tables["Chassis"].rows.values():
        for port in database.tables["Port_Binding"].rows.values():
            ours = port.type == "chassisredirect" or chassis in port.requested_chassis
            if port.type in ("", "chassisredirect") and not port.parent_port:
                if ours != bool(port.chassis):
                    port.chassis, port.up = [chassis] if ours else [], [ours]


register()
schema = idl.SchemaHelper("/usr/share/ovn/ovn-sb.ovsschema")
schema.register_columns("Chassis", ["name"])
schema.register_columns(
    "Port_Binding", ["type", "parent_port", "requested_chassis", "chassis", "up"]
)
database = idl.Idl(REMOTE, schema)
while True:
    database.run()
    seen = database.change_seqno
    transaction = idl.Transaction(database)
    claim_ports(database)
    transaction.commit_block()
    if database.change_seqno == seen:
        waiting = poller.Poller()
        database.wait(waiting)
        waiting.block()

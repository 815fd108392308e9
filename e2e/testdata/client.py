"""Usage: client.py WSDL PASSWORD"""
import sys

import requests
import zeep

session = requests.Session()
session.auth = ("admin", sys.argv[2])
service = zeep.Client(sys.argv[1], transport=zeep.Transport(session=session)).service
order = {"customer": "ACME", "item": "Müller & <Söhne>"}

reply = service.Run(quantity=3, **order)
print(reply.status, reply.total, reply.orderNumber)
for quantity in (50, 500):
    reply = service.Run(quantity=quantity, **order)
    print(reply.status, reply.reason)

started = service.Start(quantity=1, requestId="zeep", **order)
if service.Run(quantity=1, requestId="zeep", **order).instanceId == started.instanceId:
    status = service.Status(requestId="zeep")
    print("same instance:", status.state, status.status)

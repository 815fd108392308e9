"""Usage: python3 client.py WSDL-URL PORT"""
import sys
from decimal import Decimal

import zeep
from zeep.plugins import HistoryPlugin

wsdl, port = sys.argv[1:]
history = HistoryPlugin()
client = zeep.Client(wsdl, plugins=[history])
shop, types = client.bind("ShopService", port), client.type_factory("urn:shop")

reply = shop.Exchange(
    order=types.Order(
        price=Decimal("12345678901234567.890"), serial=9007199254740993, cleared=zeep.xsd.Nil, empty="",
        text=' <b>Żółć & "日本語"</b> ]]> &amp; ', emoji="📦", buyer=types.Company(name="Acme", vat="DE0012"),
        scan=b"\x00\xff\r\n--", tags=["007"], total=types.Money(Decimal("19.90"), currency="EUR"),
    ),
    _soapheaders={"Session": {"token": "s-1"}},
)
order = reply.body.answer
for name in "price", "serial", "text", "emoji":
    print(f"{name}={order[name]}")
print(f"buyer={order.buyer.name} {order.buyer.vat}")
print(f"scan={order.scan.hex()}")
print(f"tags=[{','.join(order.tags)}]")
print(f"total={order.total._value_1} {order.total.currency}")
print(f"header={reply.header.Receipt.token}")

# zeep gives None for nil, absent and empty alike, so these are read from the tree it parsed.
for name in "cleared", "omitted", "empty":
    element = history.last_received["envelope"].find(f".//{{urn:shop}}{name}")
    if element is None:
        print(f"{name}=absent")
    elif element.get("{http://www.w3.org/2001/XMLSchema-instance}nil") == "true":
        print(f"{name}=nil")
    else:
        print(f"{name}={element.text or ''}")

try:
    shop.Reserve(sku="A-1")
except zeep.exceptions.Fault as fault:
    shortage = client.get_element("{urn:shop}Shortage").parse(fault.detail[0], client.wsdl.types)
    print(f"fault={fault.message}: {shortage.sku} {shortage.available}")

shop.Announce(event="shipped")

# How the mock ERP answers:
#   castile wsdl mock erp.wsdl --script erp-mock.yaml --listen 127.0.0.1:8081
GetStock:
  reply: {available: 100, unitPrice: 24.90}
Reserve:
  reply:
    id: = "R-" + request.reference.slice(-6)
CheckCredit:
  - when: request.amount > 1000
    fault:
      name: CreditDenied
      message: the order is over the customer's limit
      detail: {limit: 1000.00}
  - reply: {approved: true}
ConfirmOrder:
  reply:
    orderNumber: = "SO-" + request.reservation.slice(2)
Release:
  reply: {released: true}

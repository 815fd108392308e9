services:
  erp:
    wsdl: erp.wsdl
    endpoint: ${ERP_URL}
bindings:
  order/reserve:
    call: erp.Reserve
    input: {sku: sku, quantity: quantity}
    output: {id: reply.id}

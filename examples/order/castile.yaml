services:
  erp:
    wsdl: erp.wsdl
    endpoint: ${ERP_URL:-http://127.0.0.1:8081/erp}
    timeout: 30s
    operations:
      # Reads are harmless to repeat. Every other call is sent at most once.
      GetStock: {repeatable: true}
      CheckCredit: {repeatable: true}
      FindReservation: {repeatable: true}
      Reserve:
        # If a reply is lost, ask the ERP whether the reservation exists.
        lookup:
          call: FindReservation
          input: {reference: request.reference}
          found: reply.id !== undefined
          result: {id: reply.id}

bindings:
  order/checkStock:
    call: erp.GetStock
    input:
      sku: item
    output:
      available: reply.available
      total: reply.unitPrice * quantity

  order/reserve:
    call: erp.Reserve
    input:
      reference: call.id
      sku: item
      quantity: quantity
    output:
      reservation: reply.id

  order/checkCredit:
    call: erp.CheckCredit
    input:
      customer: customer
      amount: total
    output:
      approved: reply.approved

  order/confirm:
    call: erp.ConfirmOrder
    input:
      customer: customer
      reservation: reservation
      total: total
    output:
      orderNumber: reply.orderNumber
      status: '"confirmed"'

  order/release:
    call: erp.Release
    input:
      reservation: reservation

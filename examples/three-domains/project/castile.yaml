services:
  ledger: {wsdl: office.wsdl, domain: a}
  printer: {wsdl: office.wsdl, domains: any}    # the least loaded server that offers it

bindings:
  purchase/record:
    call: ledger.Record
    input: {item: item}
    output: {number: reply.number}
  purchase/approve:
    form: [approved]
  purchase/print:
    call: printer.Print
    input: {item: item, approved: approved}
    output: {printedAt: reply.place}

processes:
  purchase:
    start: [buyer]
    performers:
      approve: {show: [item]}

domains:
  purchase: [a]                                 # where it may be started, beside the centre

organisation: org.yaml
defined_at: D0

data:
  requests:                     # held by D1, where A3 supplies it
    fields:
      item: string
      amount: decimal
    readers:
      D0: "*"

  contracts:                    # held by D2, where A5 and A6 supply it
    fields:
      number: string
      supplier: string
      item: string
      amount: decimal
      finish: integer
    indexes: [finish]
    template: {file: contract.html}
    readers:
      D1: [number, finish, document]
      D0: [number, amount, finish]
    subscriptions:              # D1 keeps a replica; D0 asks on demand
      D1: {where: finish == 0, documents: true}

bindings:
  # Against the flow: what A5 supplied in earlier instances that are still under way.
  procurement/A2:
    at: D1
    receive:
      data: contracts
      where: finish == 0
      fields: [number]
      documents: true
      output:
        openContracts: reply.records.map(c => c.number)
        openDocuments: reply.records.map(c => c.document.ref)

  procurement/A3:
    at: D1
    supply:
      data: requests
      fields: {item: item, amount: quote}

  # With the flow: what A3 supplied in this instance.
  procurement/A4:
    at: D0
    receive:
      data: requests
      own: true
      output: {approved: reply.record.amount}

  procurement/A5:
    at: D2
    supply:
      data: contracts
      fields: {number: number, supplier: supplier, item: item, amount: approved, finish: 0}

  procurement/A6:
    at: D2
    message: Delivered
    correlate: number
    supply:
      data: contracts
      fields: {finish: 1}

  # Between processes.
  audit/count:
    at: D0
    receive:
      data: contracts
      fields: [amount, finish]
      output:
        contracts: reply.records.length
        outstanding: reply.records.filter(c => c.finish == 0).reduce((sum, c) => sum + c.amount, 0)

services:
  erp:
    wsdl: erp.wsdl
    endpoint: ${ERP_URL}

bindings:
  post:
    call: erp.Post
    input: {token: token, customer: customer, line: line}
    output:
      token: reply.token
      remark: reply.line[0].remark

departments:
  purchasing: {server: a}
  finance: {server: b}
  mailroom: {server: c}
roles:
  buyer: {department: purchasing, rights: [start, work]}
  approver: {department: finance}
users:
  ann: {roles: buyer}
  bob: {roles: approver}
  bea: {roles: approver}

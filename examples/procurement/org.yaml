# Each task domain has a data node, which goes by its department's id.
departments:
  D0: {name: Head office, domain: true}
  D1: {name: Purchasing, parent: D0, server: purchasing}
  D2: {name: Contracts office, parent: D0, server: contracts}

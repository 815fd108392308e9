# How a's application answers. Posters are slow.
Record:
  reply:
    number: = "P-" + request.item
Print:
  - when: request.item.startsWith("poster")
    reply: {place: a}
    delay: 20s
  - reply: {place: a}

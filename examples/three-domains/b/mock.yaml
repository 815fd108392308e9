# How b's application answers. Posters are slow.
Print:
  - when: request.item.startsWith("poster")
    reply: {place: b}
    delay: 20s
  - reply: {place: b}

# How c's application answers. Posters are slow.
Print:
  - when: request.item.startsWith("poster")
    reply: {place: c}
    delay: 20s
  - reply: {place: c}

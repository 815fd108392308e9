# What a offers. Only this task server knows where its application is.
services:
  ledger: {endpoint: "${APP_URL}", allow: [Record]}
  printer: {endpoint: "${APP_URL}", allow: [Print]}

# What b offers. Only this task server knows where its application is.
services:
  printer: {endpoint: "${APP_URL}", allow: [Print]}

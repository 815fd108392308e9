version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocognit:
      min-complexity: 35
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point one way; docs/architecture.md draws it.
      rules:
        libraries:
          files: ["**/value/**", "**/finding/**", "**/expr/**", "**/xpdl/**", "**/wsdl/**", "**/task/**", "!$test"]
          deny:
            - {pkg: castile/engine, desc: the libraries know nothing of the runtime}
            - {pkg: castile/adapters, desc: the libraries know nothing of the runtime}
            - {pkg: castile/project, desc: the libraries know nothing of the runtime}
            - {pkg: castile/gateway, desc: the libraries know nothing of the runtime}
        engine:
          files: ["**/engine/**", "!$test"]
          deny:
            - {pkg: castile/adapters, desc: the engine meets task servers through castile/task}
            - {pkg: castile/wsdl, desc: the engine knows nothing of SOAP}
            - {pkg: net/http, desc: the engine knows nothing of HTTP}
            - {pkg: castile/project, desc: project imports the engine}
            - {pkg: castile/gateway, desc: gateway imports the engine}
        adapters:
          files: ["**/adapters/**", "!$test"]
          deny:
            - {pkg: castile/engine, desc: task servers meet the engine through castile/task}
            - {pkg: castile/project, desc: project imports adapters}
            - {pkg: castile/gateway, desc: gateway imports adapters}
        datalayer:
          files: ["**/datalayer/**", "!$test"]
          deny:
            - {pkg: castile/engine, desc: data nodes meet the engine through castile/task}
            - {pkg: castile/project, desc: project imports datalayer}
            - {pkg: castile/gateway, desc: gateway imports datalayer}
        project:
          files: ["**/project/**", "**/people/**", "**/domain/**", "!$test"]
          deny:
            - {pkg: castile/gateway, desc: gateway imports these}
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

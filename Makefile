GOLANGCI_LINT ?= golangci-lint

.PHONY: build demo test lint bench clean

build:
	CGO_ENABLED=0 go build -o bin/castile ./cmd/castile

demo: build
	bin/castile demo

# The end-to-end tests build the binary themselves, which Go's test cache cannot see.
test:
	go test -count=1 ./...

lint:
	$(GOLANGCI_LINT) run ./...
	cd bench && $(GOLANGCI_LINT) run ./...

bench:
	cd bench && go run .

clean:
	rm -rf bin

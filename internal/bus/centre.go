package bus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"

	"castile/internal/bus/broker"
	"castile/internal/chore"
)

const nodesTopic = "bus-nodes"

// Embedded describes the broker inside the process server.
type Embedded = broker.EmbeddedConfig

// CentreConfig is what only the process server needs.
type CentreConfig struct {
	// URL is an external broker's, which several engines need. Without it, the embedded broker is started.
	URL      string
	Embedded Embedded
	// Nodes returns the key of every node that is admitted. It is called at opening, and after Refresh on any engine.
	Nodes func(context.Context) (map[string]Key, error)
	// Leads reports whether this engine does the chores. Nil means that it is alone.
	Leads func() bool
}

type centre struct {
	nodes    func(context.Context) (map[string]Key, error)
	changed  <-chan struct{}
	embedded *broker.Embedded
	loading  sync.Mutex
}

// OpenCentre opens the bus of one engine of the process server. It does not need an external broker to be up.
func OpenCentre(ctx context.Context, config Config, own CentreConfig) (*Bus, error) {
	b := newBus(config, Centre)
	b.centre = &centre{nodes: own.Nodes, changed: config.Store.Watch(nodesTopic)}
	if own.Leads != nil {
		b.leads = own.Leads
	}
	err := b.loadNodes(ctx)
	if err == nil {
		err = b.openBroker(own)
	}
	if err != nil {
		b.stop()
		return nil, err
	}
	return b, nil
}

func (b *Bus) openBroker(own CentreConfig) error {
	trust, err := broker.Trust(nil, b.config.CAFile)
	if err != nil {
		return err
	}
	if own.URL != "" {
		b.endpoint, err = broker.ParseEndpoint(own.URL, trust)
		return err
	}
	admits := func(node, password string) bool {
		l := b.linkTo(node)
		return l != nil && l.key.admits(password)
	}
	if b.centre.embedded, err = broker.StartEmbedded(own.Embedded, admits, b.config.Log); err == nil {
		b.endpoint = b.centre.embedded.Endpoint()
	}
	return err
}

// Issue makes a node's token, and the key for CentreConfig.Nodes to return from now on: store it, then call Refresh.
//
// url is the broker as the node reaches it: for an external one it holds the node's own credentials,
// and for the embedded one it may be empty. previous is the node's key until now, if it has one;
// without it, messages that are already in the node's queues become unreadable.
func (b *Bus) Issue(node, url string, previous Key) (Token, Key, error) {
	if err := CheckName(node); err != nil {
		return Token{}, "", err
	}
	token := Token{node: node, url: strings.Join(strings.Fields(url), ""), password: rand.Text(), signing: previous.signing()}
	if token.signing == "" {
		token.signing = rand.Text()
	}
	if embedded := b.centre.embedded; embedded != nil {
		if embedded.URL() == "" {
			return Token{}, "", errors.New("no node can join, because the embedded broker has no address to listen on")
		}
		if token.pin = embedded.Pin(); token.url == "" {
			token.url = embedded.URL()
		}
	}
	if token.url == "" {
		return Token{}, "", errors.New("with an external broker, a token needs the broker's URL with the node's own credentials")
	}
	if _, err := broker.ParseEndpoint(token.url, nil); err != nil {
		return Token{}, "", err
	}
	return token, token.key(), nil
}

// Refresh takes up a change in CentreConfig.Nodes: on this engine before it returns, and on the others soon.
// A node that is gone, or has another key, is cut off. Messages for one that is not admitted wait in the outbox.
func (b *Bus) Refresh(ctx context.Context) error {
	defer b.config.Store.Announce(ctx, nodesTopic)
	return b.loadNodes(ctx)
}

func (b *Bus) followNodes() {
	for {
		select {
		case <-b.centre.changed:
			for err := b.loadNodes(b.ctx); err != nil && chore.Sleep(b.ctx, sweepEvery); err = b.loadNodes(b.ctx) {
				b.report("the bus cannot learn of new or revoked tokens", err)
			}
		case <-b.ctx.Done():
			return
		}
	}
}

func (b *Bus) loadNodes(ctx context.Context) error {
	b.centre.loading.Lock()
	defer b.centre.loading.Unlock()
	keys, err := b.centre.nodes(ctx)
	if err != nil {
		return fmt.Errorf("listing the admitted nodes: %w", err)
	}
	for _, node := range b.relink(keys) {
		if b.centre.embedded != nil {
			err = errors.Join(err, b.centre.embedded.Expel(node))
		}
	}
	return err
}

// relink leaves one link for each key, and returns the nodes whose links it ended.
func (b *Bus) relink(keys map[string]Key) (ended []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for node, l := range b.links {
		if keys[node] != l.key {
			l.stop()
			delete(b.links, node)
			ended = append(ended, node)
		}
	}
	for node, key := range keys {
		if b.links[node] != nil || CheckName(node) != nil || key.signing() == "" {
			continue
		}
		b.links[node] = b.newLink(node, key)
		if b.begun && b.ctx.Err() == nil {
			b.workers.Go(b.links[node].run)
		}
	}
	return ended
}

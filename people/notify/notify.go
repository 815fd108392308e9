// Package notify tells administrators of incidents, by e-mail and webhook.
//
// A notice is stored with its incident and removed once it is delivered, so each is told at least once.
// It says where the incident is, and never holds its message or any of the process's data.
package notify

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"castile/internal/store"
	"castile/people/org"
	"castile/project"
)

// Settings are the server's own, never a project's.
type Settings struct {
	Mail    *Mailer // nil sends none
	Signer  *Signer // nil calls no webhook
	Webhook string  // told of every incident
	// Every is the least time between two messages to one recipient, and between tries; a minute by default.
	Every time.Duration
}

// A Notifier delivers the notices in a store.
type Notifier struct {
	Settings
	Store *store.Store
	Chart func() *org.Chart
	Log   *slog.Logger

	resting sync.Map // recipients who are being told, or have just been
}

// The kinds of recipient. A webhook's URL may hold a secret, so it is looked up only when it is called.
const (
	mailTo        = "mailto:"
	roleWebhook   = "role:"
	serverWebhook = "webhook"
)

// Recipients returns who is told on behalf of a process's administrators.
// If none of them can be reached, it is the users who administer the server.
func (n *Notifier) Recipients(named project.Administrators) []string {
	if n.Mail == nil && n.Signer == nil {
		return nil
	}
	chart := n.Chart()
	recipients := n.reachable(chart, named)
	if len(recipients) == 0 {
		recipients = n.reachable(chart, project.Administrators{Users: chart.Administrators()})
	}
	if n.Webhook != "" {
		recipients = append(recipients, serverWebhook)
	}
	slices.Sort(recipients)
	return slices.Compact(recipients)
}

func (n *Notifier) reachable(chart *org.Chart, named project.Administrators) (recipients []string) {
	users, addresses := slices.Clone(named.Users), slices.Clone(named.Addresses)
	for _, name := range named.Roles {
		role, _ := chart.Role(name)
		if users = append(users, chart.Members(role)...); chart.Webhook(role) != "" && n.Signer != nil {
			recipients = append(recipients, roleWebhook+role)
		}
	}
	for _, name := range users {
		person, _ := chart.Person(name)
		addresses = append(addresses, person.Email)
	}
	for _, address := range addresses {
		if address != "" && n.Mail != nil {
			recipients = append(recipients, mailTo+address)
		}
	}
	return recipients
}

const (
	lookEvery    = time.Second
	sendTimeout  = 30 * time.Second
	mostAtOnce   = 10_000 // incidents in one message
	giveUpAfter  = 7 * 24 * time.Hour
	sendingSlots = 8
)

// Run delivers notices until ctx ends, whenever leads holds. A slow recipient does not hold up the others.
func (n *Notifier) Run(ctx context.Context, leads func() bool) {
	if n.Mail == nil && n.Signer == nil {
		return
	}
	every := cmp.Or(n.Every, time.Minute)
	slots := make(chan struct{}, sendingSlots)
	var sending sync.WaitGroup
	defer sending.Wait()
	for pause(ctx, min(lookEvery, every)) {
		if !leads() {
			continue
		}
		recipients, err := n.Store.NoticeRecipients(ctx)
		n.warn(ctx, "", err)
		for _, recipient := range recipients {
			if _, resting := n.resting.LoadOrStore(recipient, true); resting {
				continue
			}
			sending.Go(func() {
				defer n.resting.Delete(recipient)
				slots <- struct{}{}
				n.warn(ctx, recipient, n.tell(ctx, recipient))
				<-slots
				pause(ctx, every)
			})
		}
	}
}

func (n *Notifier) warn(ctx context.Context, recipient string, err error) {
	if err != nil && ctx.Err() == nil {
		n.Log.Warn("administrators were not told of incidents; trying again later", "recipient", recipient, "error", err)
	}
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// tell sends all that waits for a recipient as one message.
func (n *Notifier) tell(ctx context.Context, recipient string) error {
	notices, err := n.Store.Notices(ctx, recipient, mostAtOnce)
	if err != nil || len(notices) == 0 {
		return err
	}
	if err = n.send(ctx, recipient, digestOf(notices)); err != nil {
		notices = slices.DeleteFunc(notices, func(notice store.Notice) bool { return time.Since(notice.OpenedAt) < giveUpAfter })
		if len(notices) > 0 {
			n.Log.Error("gave up telling of incidents after a week", "recipient", recipient, "incidents", len(notices))
		}
	}
	return errors.Join(err, n.Store.RemoveNotices(context.WithoutCancel(ctx), notices))
}

func (n *Notifier) send(ctx context.Context, recipient string, digest *Digest) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	address, byMail := strings.CutPrefix(recipient, mailTo)
	url := n.Webhook
	if role, ok := strings.CutPrefix(recipient, roleWebhook); ok {
		url = n.Chart().Webhook(role)
	}
	switch {
	case byMail && n.Mail != nil:
		return n.Mail.send(ctx, address, digest)
	case !byMail && n.Signer != nil && url != "":
		return n.Signer.post(ctx, url, digest)
	}
	return errors.New("the server is no longer set up to reach this recipient")
}

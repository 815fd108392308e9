package taskserver

import (
	"testing"

	"castile/domain"
	"castile/internal/testenv"
)

func TestRecallSaysWhyTheCallLapsed(t *testing.T) {
	testenv.EachDatabase(t, func(t *testing.T, url string) {
		r, why := newRig(t, url), ""
		r.journal.post = func(result *domain.Result) change {
			why = result.Outcome.Message
			return r.post(result)
		}
		if r.withdraw("early", false); why != "it was withdrawn from its task server" {
			t.Errorf("it says %q", why)
		}
	})
}

package transport

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"castile/task"
)

// Unauthorized reports whether the status is 401 or 403.
func (r *Response) Unauthorized() bool {
	return r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden
}

// Successful reports whether the status is 2xx.
func (r *Response) Successful() bool { return r.Status/100 == 2 }

// Unanswered classifies a response that is neither a reply nor a fault, by its status.
// The outcome's Response is the body, still to be redacted.
func (c *Client) Unanswered(r *Response) task.Outcome {
	outcome := task.Outcome{Kind: task.InDoubt, Message: c.describe(r), Response: r.Body}
	if r.Hold > 0 && r.Unauthorized() {
		outcome = *c.LoginRefused(r, outcome.Message)
		outcome.Response = r.Body
	} else if c.notCarriedOut(r) {
		outcome.Kind, outcome.RetryAfter = task.Unsent, retryAfter(r.Header.Get("Retry-After"))
	}
	return outcome
}

func (c *Client) notCarriedOut(r *Response) bool {
	return r.Unauthorized() || r.Status == http.StatusNotFound || r.Status == http.StatusTooManyRequests ||
		r.Status == http.StatusServiceUnavailable && c.settings.RetryOn503
}

const excerptLength = 200

func (c *Client) describe(r *Response) string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", r.Status, http.StatusText(r.Status)))
	if location := r.Header.Get("Location"); r.Status/100 == 3 && location != "" {
		location, _, _ = strings.Cut(location, "?")
		return c.redactor.Text(text + ": redirects are not followed; if it is right, set the endpoint to " + location)
	}
	// Redacting comes before cutting, which could leave half a secret unrecognised.
	body := c.redactor.Bytes(r.Body)
	excerpt := strings.Join(strings.Fields(strings.ToValidUTF8(string(body[:min(len(body), 8*excerptLength)]), "")), " ")
	if excerpt == "" {
		return text + " with no content"
	}
	return fmt.Sprintf("%s: %.*q", text, excerptLength, excerpt)
}

const maxRetryAfter = time.Hour

func retryAfter(text string) time.Duration {
	var wait time.Duration
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(text); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), maxRetryAfter)
}

// LoginRefused is the outcome of a call that could not begin because of r, whose Hold is set.
func (c *Client) LoginRefused(r *Response, message string) *task.Outcome {
	return c.guard.outcome(message, r.Hold)
}

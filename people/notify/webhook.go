package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// A Signer calls webhooks, signed as the Standard Webhooks specification says.
type Signer struct{ key *standardwebhooks.Webhook }

// minSecret is 24 bytes in base64, the least that the specification allows.
const minSecret = 32

// NewSigner takes a secret in base64, with or without whsec_ in front.
func NewSigner(secret string) (*Signer, error) {
	key, err := standardwebhooks.NewWebhook(secret)
	if err != nil || len(secret) < minSecret {
		return nil, errors.New("webhooks need CASTILE_WEBHOOK_SECRET, 24 bytes or more in base64; make one with `openssl rand -base64 32`")
	}
	return &Signer{key}, nil
}

// A redirect could lead to a target that nobody configured.
var webhookClient = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (s *Signer) post(ctx context.Context, target string, digest *Digest) error {
	body, err := json.Marshal(digest)
	if err != nil {
		return err
	}
	id, now := digest.id(), time.Now()
	signature, err := s.key.Sign(id, now, body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set(standardwebhooks.HeaderWebhookID, id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	response, err := webhookClient.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s answered %d", request.URL.Host, response.StatusCode)
	}
	return nil
}

func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

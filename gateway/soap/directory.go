package soap

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"castile/finding"
	"castile/gateway/access"
	"castile/project/catalog"
)

const prefix = "/soap/"

// A directory is the services of one state of the catalog, by path. Each is built when first asked for.
type directory struct {
	of       *catalog.Current
	services map[string]func() (*service, error)
}

func (h *handler) newDirectory(current *catalog.Current) *directory {
	d := &directory{of: current, services: map[string]func() (*service, error){}}
	for name, s := range current.Services {
		if s.Part.Publish {
			d.services[prefix+name] = sync.OnceValues(func() (*service, error) { return h.publishedService(s) })
		}
	}
	for id, deployed := range current.Processes {
		d.services[prefix+id] = sync.OnceValues(func() (*service, error) { return h.processService(deployed.Process) })
	}
	for path, endpoint := range current.Endpoints {
		s := h.endpointService(endpoint.Part)
		d.services[path] = func() (*service, error) { return s, nil }
	}
	return d
}

func (h *handler) find(path string) (*service, error) {
	d, current := h.directory.Load(), h.Catalog.Current()
	if d == nil || d.of != current {
		d = h.newDirectory(current)
		h.directory.Store(d)
	}
	build := d.services[path]
	if build == nil {
		build = d.services[strings.TrimSuffix(path, "/")]
	}
	if build == nil {
		return nil, refusal(http.StatusNotFound, fmt.Errorf("nothing is served at %s%s", path, finding.Suggest(path, slices.Sorted(maps.Keys(d.services)))))
	}
	return build()
}

// describe answers a GET with a service's WSDL, or with one of its imports.
func (h *handler) describe(w http.ResponseWriter, r *http.Request) {
	user, err := h.Users.SignIn(r)
	if err != nil {
		http.Error(w, err.Error(), access.Challenge(w.Header(), err))
		return
	}
	if err := user.Require(access.Start); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD, POST")
		http.Error(w, "POST a SOAP request, or GET ?wsdl", http.StatusMethodNotAllowed)
		return
	}
	s, err := h.find(r.URL.Path)
	if missing, ok := errors.AsType[statusFault](err); ok {
		http.Error(w, missing.Message, missing.status)
		return
	} else if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	document, found := s.contract.Publish(h.addressOf(r)).Document(r.URL.RawQuery)
	if !found {
		http.Error(w, "this is a SOAP service; add ?wsdl for its contract", http.StatusNotFound)
		return
	}
	// An uploaded contract could hold XHTML, which a browser must not run.
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'; style-src 'unsafe-inline'")
	write(w, http.StatusOK, "text/xml; charset=utf-8", document)
}

func (h *handler) addressOf(r *http.Request) string {
	origin := strings.TrimSuffix(h.PublicURL, "/")
	if origin == "" && r.TLS != nil {
		origin = "https://" + r.Host
	} else if origin == "" {
		origin = "http://" + r.Host
	}
	return origin + r.URL.EscapedPath()
}

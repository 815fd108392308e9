package gateway

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"castile/domain"
	"castile/domain/taskserver"
	"castile/internal/store"
	"castile/project"
)

// TaskServerConfig is what a department's task server is told. Database and Token are required.
type TaskServerConfig struct {
	Database   string // a SQLite file or a postgres:// URL
	Token      domain.Token
	Department *project.Department
	BrokerCA   string
	// Listen is the host and port of /healthz, /metrics and the API for people. Without it, no port opens.
	Listen string
	Desk   DeskConfig
	Data   DataNodes
	Log    *slog.Logger
}

// RunTaskServer runs a department's task server until ctx ends, then drains it.
func RunTaskServer(ctx context.Context, config TaskServerConfig) (err error) {
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	db, err := store.Open(ctx, config.Database)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	var listener net.Listener
	if config.Listen != "" {
		if listener, err = net.Listen("tcp", config.Listen); err != nil {
			return fmt.Errorf("%w; choose another address with --listen", err)
		}
		defer listener.Close()
		if config.Desk.TLS != nil {
			listener = tls.NewListener(listener, config.Desk.TLS)
		}
	}
	server, err := taskserver.Open(ctx, taskserver.Config{Store: db, Token: config.Token, CAFile: config.BrokerCA, Log: log,
		Department: cmp.Or(config.Department, &project.Department{})})
	if err != nil {
		return err
	}
	// Whatever else the department runs adds its handlers to server.Bus, and its routes to these, before Run.
	routes := taskServerRoutes(server)
	data, err := hostData(ctx, server, config.Data)
	if err != nil {
		return err
	}
	defer data.Close()
	closeDesk, err := openDesk(ctx, config, server, routes)
	if err != nil {
		return err
	}
	defer closeDesk()
	if listener != nil {
		web := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: idleTimeout}
		go func() { _ = web.Serve(listener) }()
		defer web.Close()
	}
	log.Info("task server running", "id", server.Bus.Name(), "services", len(server.Department.Services))
	return server.Run(ctx)
}

func taskServerRoutes(server *taskserver.Server) *http.ServeMux {
	gauge := func(name, help string, read func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "castile_task_server_" + name, Help: help}, read)
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		gauge("load", "Calls that are queued or being made.", func() float64 { return float64(server.Load()) }),
		gauge("connected", "1 while the broker can be reached.", func() float64 {
			if server.Connected() {
				return 1
			}
			return 0
		}))
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	// A server that is cut off is healthy: it still works through its queue, and a restart would not help.
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if err := server.Commits.Health(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return routes
}

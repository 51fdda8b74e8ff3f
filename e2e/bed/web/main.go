// Command web is the test app on a real node. It starts and stops as a careful service does: it listens
// after a while and answers with its tag. After SIGTERM it is not ready, and serves until requests stop coming.
package main

import (
	"context"
	"flag"
	"io"
	"log"
	"net/http"
	"os/signal"
	"syscall"
	"time"
)

// quiet is how long no request must come before it ends. A fixed time after SIGTERM would lose
// requests whenever a busy machine is slow to take the pod out of its Services.
const quiet = 5 * time.Second

func main() {
	tag := flag.String("tag", "", "what to answer; with none, it never listens")
	start := flag.Duration("start", 0, "how long it takes to start")
	flag.Parse()
	running, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if *tag == "" {
		<-running.Done()
		return
	}
	select {
	case <-running.Done():
	case <-time.After(*start):
		serve(running, *tag)
	}
}

func serve(running context.Context, tag string) {
	asked := make(chan struct{}, 1)
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		select {
		case asked <- struct{}{}:
		default:
		}
		_, _ = io.WriteString(w, tag)
	})
	http.HandleFunc("/ready", func(w http.ResponseWriter, _ *http.Request) {
		if running.Err() != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	go func() { log.Fatal(http.ListenAndServe(":80", nil)) }()
	<-running.Done()
	for {
		select {
		case <-asked:
		case <-time.After(quiet):
			return
		}
	}
}

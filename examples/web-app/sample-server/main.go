// Sample-server is a small web application for the charm to run. It takes LISTEN,
// GREETING and DATABASE_URL from its environment. It speaks no SQL, and only
// checks that its database accepts a connection.
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"
)

func main() {
	log.SetFlags(0) // Pebble adds the time.
	switch strings.Join(os.Args[1:], " ") {
	case "serve":
		log.Fatal(serve(os.Getenv("LISTEN")))
	case "check-database":
		report, err := checkDatabase()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(report)
	default:
		log.Fatal("usage: sample-server serve|check-database")
	}
}

func serve(address string) error {
	if address == "" {
		return errors.New("set LISTEN to an address and a port, such as 127.0.0.1:8080")
	}
	var visits atomic.Int64
	http.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		log.Printf("visit %d", visits.Add(1))
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		fmt.Fprintln(w, os.Getenv("GREETING"))
	})
	http.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "# TYPE sample_visits_total counter\nsample_visits_total %d\n", visits.Load())
	})
	http.HandleFunc("GET /alive", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("GET /ready", func(w http.ResponseWriter, _ *http.Request) {
		if _, err := checkDatabase(); err != nil {
			log.Print(err)
			http.Error(w, "the database is away", http.StatusServiceUnavailable)
		}
	})
	return (&http.Server{Addr: address, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

func checkDatabase() (report string, err error) {
	database, err := url.Parse(os.Getenv("DATABASE_URL"))
	if err != nil || database.Host == "" {
		return "", errors.New("DATABASE_URL names no database") // The parser's error would quote the password.
	}
	conn, err := net.DialTimeout("tcp", database.Host, 2*time.Second)
	if err != nil {
		return "", fmt.Errorf("cannot reach the database: %w", err)
	}
	return database.Redacted() + " accepts connections", conn.Close()
}

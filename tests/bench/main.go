// Command bench measures what it costs each charm to bring up many relations, and
// to run a settled update-status hook. It prints the tables of
// docs/contributors/performance.md, which gives the method.
//
// Run it with `make bench`, which builds what it needs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// settings are the command line's.
type settings struct {
	peers   []string
	rounds  int
	scale   int
	foreign int
	calls   bool
	only    string
}

func main() {
	log.SetFlags(0)
	var s settings
	flag.Func("peer", "measure the charm in this `directory` or archive too; may be repeated", func(path string) error {
		s.peers = append(s.peers, path)
		return nil
	})
	flag.IntVar(&s.rounds, "rounds", 21, "how many times to run each hook")
	flag.IntVar(&s.scale, "scale", 10, "how many times the relations and requests the larger models have")
	flag.IntVar(&s.foreign, "foreign", 0, "how many objects of each kind the cluster holds that are not the charm's")
	flag.BoolVar(&s.calls, "calls", false, "list each hook's tool calls on standard error")
	flag.StringVar(&s.only, "only", "", "measure only the rows whose name holds this `text`")
	flag.Parse()
	if flag.NArg() > 0 || s.rounds < 1 || s.scale < 2 {
		log.Print("bench takes no arguments, at least 1 round and a scale of at least 2")
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, s)
	if ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context, s settings) error {
	var peers []scenario
	for _, path := range s.peers {
		scenarios, err := peerScenarios(path)
		if err != nil {
			return err
		}
		peers = append(peers, scenarios...)
	}

	log.Print("==> Building the probes and starting kube-apiserver")
	l := &lab{}
	defer l.close()
	if err := l.open(ctx); err != nil {
		return err
	}

	r := report{machine: describeMachine(), cores: runtime.NumCPU(), rounds: s.rounds, loadBefore: loadAverage()}
	var subjects []*subject
	for _, sc := range slices.Concat(bringUpScenarios(l.charms, peers), ownScenarios(l.charms, s.scale), peers) {
		if !strings.Contains(sc.String(), s.only) {
			continue
		}
		log.Printf("==> Deploying %s", sc)
		if sc.oneByOne {
			measured, err := l.bringUp(ctx, sc)
			if err != nil {
				return fmt.Errorf("%s: %w", sc, err)
			}
			r.bringUps = append(r.bringUps, measured)
			continue
		}
		subject, err := l.prepare(ctx, sc)
		if err != nil {
			return fmt.Errorf("%s: %w", sc, err)
		}
		if s.calls {
			for _, call := range subject.made {
				log.Printf("    %s %s", call.Tool, strings.Join(call.Args, " "))
			}
		}
		subjects = append(subjects, subject)
	}
	if len(subjects)+len(r.bringUps) == 0 {
		return fmt.Errorf("no row's name holds %q; docs/contributors/performance.md lists them", s.only)
	}

	if s.foreign > 0 {
		log.Printf("==> Creating %d foreign objects of each kind", s.foreign)
		if err := l.crowd(ctx, s.foreign); err != nil {
			return err
		}
	}

	log.Printf("==> Timing %d rounds", s.rounds)
	if err := timeRounds(ctx, subjects, s.rounds); err != nil {
		return err
	}
	r.loadAfter = loadAverage()
	for _, subject := range subjects {
		r.results = append(r.results, subject.result)
	}
	_, err := fmt.Print("\n", r.markdown())
	return err
}

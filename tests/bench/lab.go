package main

import (
	"context"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gateway-tls/gateway-tls/tests/cluster"
	"github.com/gateway-tls/gateway-tls/tests/rig"
)

// lab is what all scenarios share: programs, archives and one cluster.
type lab struct {
	root    string
	scratch *rig.Scratch
	charms  archives
	cluster *cluster.Cluster
	counter *apiCounter

	models   int
	cleanups []func()
}

// archives are the paths of this project's packed charms.
type archives struct{ requirer, issuer, gateway string }

func (l *lab) open(ctx context.Context) (err error) {
	if l.root, err = rig.Root(); err != nil {
		return err
	}
	if l.scratch, err = rig.NewScratch("bench"); err != nil {
		return err
	}
	l.onClose(l.scratch.Remove)
	if err := buildProbes(ctx, l.root, l.scratch.Dir); err != nil {
		return err
	}
	if err := l.findCharms(ctx); err != nil {
		return err
	}
	// With both sets of CRDs, gateway-tls has the most to read.
	if l.cluster, err = cluster.Start(ctx, cluster.Istio, cluster.GatewayAPI); err != nil {
		return err
	}
	l.onClose(l.cluster.Stop)
	if l.counter, err = startAPICounter(l.cluster.Kubeconfig, l.path("kubeconfig")); err != nil {
		return err
	}
	l.onClose(l.counter.stop)
	return nil
}

func (l *lab) onClose(cleanup func()) { l.cleanups = append(l.cleanups, cleanup) }

func (l *lab) close() {
	for _, cleanup := range slices.Backward(l.cleanups) {
		cleanup()
	}
}

func (l *lab) path(name string) string { return filepath.Join(l.scratch.Dir, name) }

// buildProbes builds floor, stopwatch and tool into dir, as charmpack builds a charm.
func buildProbes(ctx context.Context, root, dir string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", dir+"/",
		"./floor", "./stopwatch", "./tool")
	cmd.Dir = filepath.Join(root, "tests", "bench")
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0")
	_, err := rig.Output(cmd)
	return err
}

// findCharms packs the example requirer. Make has packed the other two.
func (l *lab) findCharms(ctx context.Context) (err error) {
	if l.charms.issuer, err = rig.Charm("tls-issuer"); err != nil {
		return err
	}
	if l.charms.gateway, err = rig.Charm("gateway-tls"); err != nil {
		return err
	}
	charmpack, err := rig.Program("charmpack")
	if err != nil {
		return err
	}
	l.charms.requirer = l.path("requirer_" + runtime.GOARCH + ".charm")
	_, err = rig.Output(exec.CommandContext(ctx, charmpack, "pack", "--arch", runtime.GOARCH, "-o", l.scratch.Dir,
		filepath.Join(l.root, "examples", "requirer")))
	return err
}

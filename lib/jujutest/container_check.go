package jujutest

import (
	"errors"
	"fmt"
	"slices"
)

// startAllContainers adds the declared containers that the state leaves out.
// Nothing is known of their images, so any program is taken to be there.
func (w *world) startAllContainers() {
	for _, name := range w.unit.charm.containers() {
		if !w.hasContainer(name) {
			w.pebbles = append(w.pebbles, &fakePebble{state: ContainerState{Name: name}, anyProgram: true})
		}
	}
}

// takeEffects returns what has changed in the containers since the last call.
func (all fakePebbles) takeEffects() (effects []string) {
	for _, f := range all {
		f.mu.Lock()
		for _, effect := range f.effects {
			effects = append(effects, effect+" in container "+f.state.Name)
		}
		f.effects = nil
		f.mu.Unlock()
	}
	return effects
}

// missingPrograms names each program that the charm needs and the images lack.
func (all fakePebbles) missingPrograms() error {
	var problems []error
	for _, f := range all {
		problems = append(problems, f.missingPrograms()...)
	}
	return errors.Join(problems...)
}

func (f *fakePebble) missingPrograms() (problems []error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	need := func(kind, name, command string) {
		if program := firstWord(command); program != "" && !f.hasProgram(program) {
			problems = append(problems, fmt.Errorf("%s %s in container %s runs %q: correct that, or add it to the container's Programs",
				kind, name, f.state.Name, program))
		}
	}
	for _, name := range sortedKeys(f.state.Plan.Services) {
		need("service", name, f.state.Plan.Services[name].Command)
	}
	for _, name := range sortedKeys(f.state.Plan.Checks) {
		need("check", name, f.state.Plan.Checks[name].Exec.Command)
	}
	for _, program := range slices.Compact(slices.Sorted(slices.Values(f.unscripted))) {
		problems = append(problems, fmt.Errorf("the charm runs %q in container %s: correct that, or add it to the container's Execs",
			program, f.state.Name))
	}
	return problems
}

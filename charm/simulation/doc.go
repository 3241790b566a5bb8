// Package simulation holds the model-based test of both charms.
//
// It draws random histories of operator actions, leader changes, interleaved
// units, wrong answers, API faults, killed hooks and half-failed commits, and
// runs them in process on a simulated clock. Safety is checked after every
// Kubernetes write and every hook; once the faults stop, so is recovery.
package simulation

// Package alerts tests the charms' rules and dashboard on a real Prometheus.
package alerts

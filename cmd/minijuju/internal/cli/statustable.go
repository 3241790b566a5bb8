package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

// tables gives the tabular format, less the relations.
func (s fullStatus) tables() []table {
	model := table{
		{"Model", "Controller", "Cloud/Region", "Version", "SLA", "Timestamp"},
		{s.Model.Name, s.Model.Controller, s.Model.Cloud, s.Model.Version, s.Model.SLA, s.Controller.Timestamp},
	}
	consumed := table{{"SAAS", "Status", "Store", "URL"}}
	for _, name := range slices.Sorted(maps.Keys(s.Consumed)) {
		consumed.add(name, s.Consumed[name].Status.Current, "local", s.Consumed[name].URL)
	}
	apps := table{{"App", "Version", "Status", "Scale", "Charm", "Channel", "Rev", "Address", "Exposed", "Message"}}
	units := table{{"Unit", "Workload", "Agent", "Address", "Ports", "Message"}}
	for _, name := range slices.Sorted(maps.Keys(s.Applications)) {
		app := s.Applications[name]
		apps.add(name, app.Version, app.Status.Current, app.scaleText(), app.CharmName, app.Channel, strconv.Itoa(app.Revision), app.Address, "no", app.Status.Message)
		for _, name := range slices.SortedFunc(maps.Keys(app.Units), compareUnits) {
			u := app.Units[name]
			if u.Leader {
				name += "*"
			}
			units.add(name, u.Workload.Current, u.Agent.Current, u.Address, strings.Join(u.Ports, ","), u.messageText())
		}
	}
	offers := table{{"Offer", "Application", "Connected", "Endpoint", "Interface", "Role"}}
	for _, name := range slices.Sorted(maps.Keys(s.Offers)) {
		offer := s.Offers[name]
		connected := fmt.Sprintf("%d/%d", offer.Active, offer.Connected)
		for _, endpoint := range slices.Sorted(maps.Keys(offer.Endpoints)) {
			offers.add(name, offer.Application, connected, endpoint, offer.Endpoints[endpoint].Interface, offer.Endpoints[endpoint].Role)
		}
	}
	return []table{model, consumed, apps, units, offers}
}

// scaleText is "3", or "1/3" on the way there.
func (a applicationStatus) scaleText() string {
	running := 0
	for _, u := range a.Units {
		if u.Agent.Current != "allocating" {
			running++
		}
	}
	if running == a.Scale {
		return strconv.Itoa(running)
	}
	return fmt.Sprintf("%d/%d", running, a.Scale)
}

// messageText leads with the hook or action that is running, if any.
func (u unitStatus) messageText() string {
	doing, ok := strings.CutPrefix(u.Agent.Message, "running ")
	if !ok {
		return u.Workload.Message
	}
	return "(" + strings.TrimSuffix(strings.TrimPrefix(doing, "action "), " hook") + ") " + u.Workload.Message
}

func (m *model) relationTable(info jujutest.ModelInfo) table {
	var rows table
	for _, r := range info.Relations {
		if !slices.ContainsFunc(info.Applications, func(app jujutest.ApplicationInfo) bool {
			_, _, ok := m.sidesOf(r, app.Name)
			return ok
		}) {
			continue
		}
		requirer, provider, kind, message := r.Sides[0], r.Sides[len(r.Sides)-1], "regular", r.Status
		if len(r.Sides) == 1 {
			kind = "peer"
		}
		if message == "joined" {
			message = ""
		}
		rows.add(m.nameOf(provider)+":"+provider.Endpoint, m.nameOf(requirer)+":"+requirer.Endpoint, r.Interface, kind, message)
	}
	slices.SortFunc(rows, slices.Compare)
	return append(table{{"Integration provider", "Requirer", "Interface", "Type", "Message"}}, rows...)
}

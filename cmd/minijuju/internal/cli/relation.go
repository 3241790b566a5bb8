package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/gateway-tls/gateway-tls/lib/jujutest"
)

func relationCommands() []command {
	const pair = "APP[:ENDPOINT] APP[:ENDPOINT]"
	return []command{
		{name: "integrate", aliases: []string{"relate"}, args: pair, purpose: "Relate two applications.", define: plain(inModel(integrate))},
		{name: "remove-relation", args: pair + " | ID", purpose: "Remove a relation.", define: removeRelation},
		{name: "offer", args: "[MODEL.]APP:ENDPOINT[,...] [NAME]", purpose: "Open endpoints to other models.", define: plain(offer), modelless: true},
		{name: "consume", args: "MODEL.OFFER [NAME]", purpose: "Add another model's offer to this one.", define: plain(inModel(consume))},
		{name: "remove-offer", args: "[MODEL.]OFFER...", purpose: "Withdraw offers.", define: removeOffer, modelless: true},
		{name: "remove-saas", args: "NAME...", purpose: "Remove consumed offers and their relations.", define: removeSAAS},
		{name: "suspend-relation", args: "ID...", purpose: "Suspend relations to an offer.", define: plain(toOffers((*jujutest.Relation).Suspend))},
		{name: "resume-relation", args: "ID...", purpose: "Resume suspended relations.", define: plain(toOffers((*jujutest.Relation).Resume))},
	}
}

func integrate(_ *session, m *model, args []string) error {
	if len(args) != 2 {
		return usagef("an integration must involve two applications")
	}
	_, err := m.Integrate(args[0], args[1])
	return err
}

func removeRelation(f *pflag.FlagSet) runFunc {
	force := f.Bool("force", false, "Delete the relation without waiting for its units")
	return inModel(func(_ *session, m *model, args []string) (err error) {
		var relation *jujutest.Relation
		switch len(args) {
		case 1:
			relation, err = m.relationByID(args[0])
		case 2:
			relation, err = m.Relation(args[0], args[1])
		default:
			err = usagef("a relation must involve two applications")
		}
		switch {
		case err != nil:
			return err
		case *force:
			return relation.ForceRemove()
		}
		return relation.Remove()
	})
}

func (m *model) relationByID(text string) (*jujutest.Relation, error) {
	id, err := strconv.Atoi(text)
	if err != nil || id < 0 {
		return nil, usagef("relation ID %q not valid", text)
	}
	for _, relation := range m.Relations() {
		if relation.ID() == id {
			return relation, nil
		}
	}
	return nil, fmt.Errorf("relation %d not found", id)
}

func offer(s *session, args []string) error {
	if len(args) == 1 {
		args = append(args, "")
	}
	if err := expectArgs(args, "application endpoint", "name"); err != nil {
		return err
	}
	name, list, ok := strings.Cut(args[0], ":")
	if !ok {
		return usagef(`endpoints must conform to format "<application-name>:<endpoint-name>[,...]"`)
	}
	modelName, application := splitOfferURL(name)
	m, err := s.model(modelName)
	if err != nil {
		return err
	}
	app, err := m.Application(application)
	if err != nil {
		return err
	}
	url, err := app.Offer(args[1], splitList(list)...)
	if err == nil {
		s.infof("Application %q endpoints %v available at %q", app.Name(), splitList(list), url)
	}
	return err
}

func consume(s *session, m *model, args []string) error {
	if len(args) == 1 {
		_, name, _ := strings.Cut(args[0], ".")
		args = append(args, name)
	}
	if err := expectArgs(args, "remote offer", "name"); err != nil {
		return err
	}
	err := m.Consume(strings.TrimPrefix(args[0], controllerName+":"), args[1])
	if err == nil {
		s.infof("Added %s as %s", args[0], args[1])
	}
	return err
}

func removeOffer(f *pflag.FlagSet) runFunc {
	force := f.Bool("force", false, "Remove the offer's relations too")
	yes := f.BoolP("yes", "y", false, "With --force, do not ask for confirmation")
	f.BoolVar(yes, "no-prompt", false, "The same as --yes")
	return func(s *session, urls []string) error {
		if len(urls) == 0 {
			return usagef("no offers specified")
		}
		if *force && !*yes {
			question := fmt.Sprintf("WARNING This will remove %s, and every relation to it.\n\nContinue [y/N]? ", strings.Join(urls, ", "))
			if err := s.confirm(question, "y", "yes"); err != nil {
				return fmt.Errorf("offer removal: %w", err)
			}
		}
		for _, url := range urls {
			modelName, name := splitOfferURL(url)
			m, err := s.model(modelName)
			if err != nil {
				return err
			}
			if err := m.RemoveOffer(name, *force); err != nil {
				return err
			}
		}
		return nil
	}
}

func removeSAAS(f *pflag.FlagSet) runFunc {
	f.Bool("force", false, "Accepted; the relations still end with their hooks")
	f.Bool("no-wait", false, "Accepted; the command never waits")
	return inModel(func(_ *session, m *model, names []string) (err error) {
		if len(names) == 0 {
			return usagef("no SAAS application names specified")
		}
		for _, name := range names {
			err = errors.Join(err, m.RemoveConsumed(name))
		}
		return err
	})
}

// toOffers makes a command that changes relations from the side that offers them.
func toOffers(change func(*jujutest.Relation) error) runFunc {
	return inModel(func(_ *session, m *model, args []string) error {
		if len(args) == 0 {
			return usagef("no relation ids specified")
		}
		for _, id := range args {
			relation, err := m.relationByID(id)
			if err != nil {
				return err
			}
			if !m.offers(relation.Info()) {
				return fmt.Errorf("relation %s is not associated with an offer of model %q", id, m.Name())
			}
			if err := change(relation); err != nil {
				return err
			}
		}
		return nil
	})
}

// offers reports whether the relation is to an offer of this model, which knows
// its consumers only as "remote-<hex>".
func (m *model) offers(relation jujutest.RelationInfo) bool {
	for _, side := range relation.Sides {
		if side.Model != m.Name() && strings.HasPrefix(side.Alias, "remote-") {
			return true
		}
	}
	return false
}

// nameOf is what a side's application is called in this model.
func (m *model) nameOf(side jujutest.SideInfo) string {
	if side.Model == m.Name() {
		return side.Application
	}
	return side.Alias
}

// sidesOf returns an application's end of a relation and the other end, which for
// peers is the same.
func (m *model) sidesOf(relation jujutest.RelationInfo, application string) (own, other jujutest.SideInfo, ok bool) {
	for i, side := range relation.Sides {
		if m.nameOf(side) == application {
			return side, relation.Sides[len(relation.Sides)-1-i], true
		}
	}
	return own, other, false
}

package jujutest

import (
	"cmp"
	"maps"
	"strconv"
)

// environment builds a hook's variables from scratch, but for those that name
// files, which are known once the pod is up.
func (h *hookContext) environment() map[string]string {
	u, e := h.unit, h.op.event
	env := map[string]string{
		"JUJU_UNIT_NAME":            u.name,
		"JUJU_MODEL_NAME":           u.app.model.name,
		"JUJU_MODEL_UUID":           u.app.model.uuid,
		"JUJU_VERSION":              h.c.options.JujuVersion,
		"JUJU_CONTEXT_ID":           u.name + "-" + cmp.Or(e.Name, e.Action, "run-commands") + "-" + strconv.Itoa(h.c.next()),
		"JUJU_HOOK_NAME":            e.Name,
		"JUJU_AGENT_SOCKET_NETWORK": "unix",
		"JUJU_API_ADDRESSES":        address + ":17070",
		"JUJU_SLA":                  "unsupported",
		"CLOUD_API_VERSION":         "1.34.0",

		"JUJU_CHARM_HTTP_PROXY": "", "JUJU_CHARM_HTTPS_PROXY": "", "JUJU_CHARM_FTP_PROXY": "",
		"JUJU_CHARM_NO_PROXY": "127.0.0.1,localhost,::1",
		"JUJU_MACHINE_ID":     "", "JUJU_AVAILABILITY_ZONE": "", "JUJU_PRINCIPAL_UNIT": "",

		"LANG": "C.UTF-8", "TERM": "tmux-256color",
		"DEBIAN_FRONTEND": "noninteractive", "APT_LISTCHANGES_FRONTEND": "none",
	}
	if h.c.version.isJuju4() {
		delete(env, "JUJU_SLA")
	}
	switch {
	case e.Action != "":
		env["JUJU_DISPATCH_PATH"] = "actions/" + e.Action
		env["JUJU_ACTION_NAME"] = e.Action
		env["JUJU_ACTION_UUID"], env["JUJU_ACTION_TAG"] = h.record.Task, "action-"+h.record.Task
	case e.Name != "":
		env["JUJU_DISPATCH_PATH"] = "hooks/" + e.Name
		h.describeHook(env)
	}
	maps.Copy(env, u.app.env)
	return env
}

func (h *hookContext) describeHook(env map[string]string) {
	u, e := h.unit, h.op.event
	switch subject, family, kind := e.split(); family {
	case relationHook:
		env["JUJU_RELATION"], env["JUJU_RELATION_ID"] = subject, subject+":"+strconv.Itoa(e.Relation)
		env["JUJU_REMOTE_UNIT"], env["JUJU_REMOTE_APP"] = e.RemoteUnit, ""
		if v := h.relation; v != nil && (kind != "broken" || !v.forgetful) {
			env["JUJU_REMOTE_APP"] = v.side.other().alias
		}
		if kind == "departed" {
			env["JUJU_DEPARTING_UNIT"] = cmp.Or(e.DepartingUnit, e.RemoteUnit)
		}
	case secretHook:
		id, _ := parseSecretURI(e.Secret)
		env["JUJU_SECRET_ID"], env["JUJU_SECRET_LABEL"] = "secret:"+id, ""
		if s := h.c.secret(id); s != nil {
			env["JUJU_SECRET_LABEL"] = s.labelFor(u)
			if s.model != u.app.model {
				env["JUJU_SECRET_ID"] = s.uri()
			}
		}
		if kind == "expired" || kind == "remove" {
			env["JUJU_SECRET_REVISION"] = strconv.Itoa(e.Revision)
		}
	case pebbleHook:
		env["JUJU_WORKLOAD_NAME"] = subject
		switch kind {
		case "custom-notice":
			env["JUJU_NOTICE_ID"], env["JUJU_NOTICE_TYPE"], env["JUJU_NOTICE_KEY"] = "1", "custom", e.Notice
		case "check-failed", "check-recovered":
			env["JUJU_PEBBLE_CHECK_NAME"] = e.Check
		}
	case storageHook:
		s := u.store(e.Storage)
		env["JUJU_STORAGE_ID"], env["JUJU_STORAGE_KIND"] = s.id, s.kind
		env["JUJU_STORAGE_LOCATION"], _ = s.location() // storage-get reports a failure
	}
}

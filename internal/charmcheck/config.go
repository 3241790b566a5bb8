package charmcheck

import (
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

func checkConfig(config *node) {
	if config.is(empty) {
		config.fault(`is empty: write "options: {}" or remove it`)
		return
	}
	config.mustBe(mapping)
	for _, option := range config.need("options").given().entries() {
		warnOfSlips(option.given().entries(), []string{"type", "description", "default"})
		option.get("description").looseText()
		kind := charmfile.String
		if stated := option.get("type").looseText(); stated != "" {
			kind = charmfile.OptionType(option.get("type").oneOf("string", "int", "float", "boolean", "secret"))
		}
		if kind != "" {
			checkDefault(option.get("default").given(), kind)
		}
	}
}

func checkDefault(value *node, kind charmfile.OptionType) {
	if value == nil {
		return
	}
	if _, err := (charmfile.Option{Type: kind}).Coerce(value.value); err == nil && value.kind == scalar {
		return
	}
	switch kind {
	case charmfile.String:
		value.text()
	case charmfile.Secret:
		value.fault("must be empty or a secret: URI, not %s", value.describe())
	case charmfile.Int, charmfile.Float, charmfile.Boolean:
		value.fault("must be of type %s, not %s", kind, value.describe())
	}
}

// checkLXDProfile applies the limits that juju deploy enforces without --force.
func checkLXDProfile(profile *node) {
	profile.given().mustBe(mapping)
	profile.get("description").looseText()
	for _, setting := range profile.get("config").given().entries() {
		setting.looseText()
		for _, prefix := range []string{"boot", "limits", "migration"} {
			if strings.HasPrefix(setting.key, prefix) {
				setting.fault("is not allowed: Juju refuses boot, limits and migration settings")
			}
		}
	}
	for _, device := range profile.get("devices").given().entries() {
		for _, setting := range device.given().entries() {
			if setting.key == "type" {
				setting.oneOf("unix-char", "unix-block", "gpu", "usb")
			} else {
				setting.looseText()
			}
		}
	}
}

func checkMetrics(file *node) {
	file.given().mustBe(mapping)
	file.get("plan").given().mustBe(mapping)
	checkFlag(file.get("plan").get("required").given())
	for _, metric := range file.get("metrics").given().entries() {
		metric.given().mustBe(mapping)
		kind, description := metric.get("type").looseText(), metric.get("description").looseText()
		switch builtIn := strings.HasPrefix(metric.key, "juju"); {
		case builtIn && kind+description != "":
			metric.fault("is built in, and takes no type or description")
		case !builtIn && (description == "" || kind != "gauge" && kind != "absolute"):
			metric.fault("needs a description and a type of gauge or absolute")
		}
	}
}

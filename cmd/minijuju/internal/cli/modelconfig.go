package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// The keys of model-config that have an effect here.
const (
	retryKey   = "automatically-retry-hooks"
	loggingKey = "logging-config"
	updateKey  = "update-status-hook-interval"
)

// modelSettings are values of model-config, as typed.
type modelSettings map[string]string

func defaultModelSettings() modelSettings {
	return modelSettings{retryKey: "true", loggingKey: "<root>=INFO", updateKey: "5m"}
}

// withDefaults returns the value of every key.
func (ms modelSettings) withDefaults() modelSettings {
	all := defaultModelSettings()
	maps.Copy(all, ms)
	return all
}

func checkModelKeys(keys ...string) error {
	for _, key := range keys {
		if _, ok := defaultModelSettings()[key]; !ok {
			return fmt.Errorf("minijuju has no model configuration %q, only %s, %s and %s", key, retryKey, loggingKey, updateKey)
		}
	}
	return nil
}

// modelSettingsFrom reads arguments that are each a KEY=VALUE or a YAML file.
func (s *session) modelSettingsFrom(args []string) (modelSettings, error) {
	files, pairs := separateFiles(args)
	settings := modelSettings{}
	for _, path := range files {
		var read modelSettings
		if err := s.readYAML(path, &read); err != nil {
			return nil, err
		}
		maps.Copy(settings, read)
	}
	typed, err := parsePairs(pairs)
	maps.Copy(settings, typed)
	return settings, err
}

func (m *model) currentSettings() modelSettings {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.settings
}

// configure applies the changes and resets, all or none.
func (m *model) configure(changes modelSettings, reset []string) error {
	if err := checkModelKeys(slices.Concat(reset, slices.Sorted(maps.Keys(changes)))...); err != nil {
		return err
	}
	settings := modelSettings{}
	maps.Copy(settings, m.currentSettings())
	maps.Copy(settings, changes)
	for _, key := range reset {
		delete(settings, key)
	}
	all, config := settings.withDefaults(), m.Config()
	retry, err := strconv.ParseBool(all[retryKey])
	if err != nil {
		return fmt.Errorf("%s: expected true or false, got %q", retryKey, all[retryKey])
	}
	interval, err := time.ParseDuration(all[updateKey])
	if err != nil || interval <= 0 {
		return fmt.Errorf("%s: expected a duration such as 5m, got %q", updateKey, all[updateKey])
	}
	if _, err := parseLogLevels(all[loggingKey]); err != nil {
		return fmt.Errorf("%s: %w", loggingKey, err)
	}
	config.NoRetry, config.UpdateStatusInterval = !retry, interval
	m.Configure(config)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settings = settings
	return nil
}

// modelSetting has the field names of juju, which differ between its formats.
type modelSetting struct {
	Value  any // a string or a bool
	Source string
}

func modelConfig(f *pflag.FlagSet) runFunc {
	out := formatOption(f, "tabular", "json", "yaml")
	request := configOptions(f)
	return inModel(func(s *session, m *model, args []string) error {
		if err := request.parse(args); err != nil {
			return err
		}
		if request.changes() {
			changes := modelSettings{}
			if request.file != "" {
				if err := s.readYAML(request.file, &changes); err != nil {
					return err
				}
			}
			maps.Copy(changes, request.set)
			return m.configure(changes, request.reset)
		}
		set := m.currentSettings()
		all := set.withDefaults()
		if request.get != "" {
			if err := checkModelKeys(request.get); err != nil {
				return err
			}
			_, err := fmt.Fprintln(s.Stdout, all[request.get])
			return err
		}
		shown, rows := map[string]modelSetting{}, table{{"Attribute", "From", "Value"}}
		for _, key := range slices.Sorted(maps.Keys(all)) {
			setting := modelSetting{Value: all[key], Source: "default"}
			if _, ok := set[key]; ok {
				setting.Source = "model"
			}
			if key == retryKey {
				setting.Value = !m.Config().NoRetry
			}
			shown[key] = setting
			rows.add(key, setting.Source, all[key])
		}
		return out.write(s.Stdout, shown, func(w io.Writer) error { return writeTables(w, rows) })
	})
}

// separateFiles divides the values of a --config option.
func separateFiles(values []string) (files, pairs []string) {
	for _, value := range values {
		if strings.Contains(value, "=") {
			pairs = append(pairs, value)
		} else {
			files = append(files, value)
		}
	}
	return files, pairs
}

package charmcheck

import (
	"regexp"
	"strings"
)

var (
	rangePattern = regexp.MustCompile(`^\d+([-+]|-0*[1-9]\d*)$`)
	sizePattern  = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([MGTPEZY](i?B)?)?$`)
)

func checkStorage(storage *node) {
	for _, store := range storage.fields() {
		store.record("type", "description", "location", "shared", "read-only", "multiple", "minimum-size", "properties")
		if !ValidName(store.key) {
			store.warn("cannot be attached under that name: use %s", NameRule)
		}
		kind := store.need("type").oneOf("filesystem", "block")
		store.get("description").text()
		store.get("shared").boolean()
		store.get("read-only").boolean()
		store.get("minimum-size").matching(sizePattern, "a size such as 500M or 2G")
		if location, _ := store.get("location").text(); location != "" && kind == "block" {
			store.get("location").fault(`is only for "type: filesystem"`)
		}
		for _, property := range store.get("properties").items() {
			property.oneOf("transient")
		}
		store.get("multiple").record("range")
		checkRange(store.get("multiple").need("range"))
	}
}

func checkRange(count *node) {
	if count == nil || count.kind == scalar && rangePattern.MatchString(count.source) {
		return
	}
	if number, ok := count.number(); !ok || number < 1 {
		count.fault("must be a count from 1 or a range such as 1-3 or 2+, not %s", count.describe())
	}
}

func checkDevices(devices *node) {
	for _, device := range devices.fields() {
		device.record("type", "description", "countmin", "countmax")
		if kind, ok := device.need("type").text(); ok && kind == "" {
			device.get("type").fault("cannot be empty")
		}
		device.get("description").text()
		if least, most := deviceCount(device.get("countmin")), deviceCount(device.get("countmax")); least > most {
			device.fault("has a countmin of %d, above its countmax of %d", least, most)
		}
	}
}

func deviceCount(count *node) int64 {
	number, ok := count.integer()
	if number < 0 {
		count.fault("cannot be negative")
	}
	if !ok || number < 0 {
		return 1
	}
	return number
}

func checkResources(resources *node) {
	for _, resource := range resources.fields() {
		resource.record("type", "filename", "description")
		if resource.key == "" {
			resource.fault("needs a name")
		}
		resource.get("description").text()
		filename, ok := resource.get("filename").text()
		kind := resource.get("type").oneOf("file", "oci-image")
		if resource.get("type") != nil && kind != "file" {
			continue
		}
		resource.need("filename")
		if ok && (filename == "" || strings.Contains(filename, "/")) {
			resource.get("filename").fault("must be a file name without a folder, not %q", filename)
		}
	}
}

func checkContainers(meta *node) {
	for _, container := range meta.get("containers").fields() {
		container.record("resource", "mounts", "uid", "gid")
		if name, _ := container.get("resource").text(); name != "" {
			if kind := meta.get("resources").get(name).get("type"); kind == nil || kind.source != "oci-image" {
				container.get("resource").fault(`names %q: declare it under resources with "type: oci-image"`, name)
			}
		}
		for _, key := range []string{"uid", "gid"} {
			if id, _ := container.get(key).integer(); id >= 1000 && id <= 9999 {
				container.get(key).fault("cannot be in the reserved range 1000-9999")
			}
		}
		for _, mount := range container.get("mounts").items() {
			mount.record("storage", "location")
			if name, ok := mount.need("storage").text(); ok && meta.get("storage").get(name) == nil {
				mount.get("storage").fault("names %q: declare it under storage", name)
			}
			if location, ok := mount.need("location").text(); ok && location == "" {
				mount.get("location").fault("cannot be empty")
			}
		}
	}
}

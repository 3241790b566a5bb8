package charmcheck

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/charmfile"
)

var channelPattern = regexp.MustCompile(`^([^/]+|([^/]+/)?(stable|candidate|beta|edge)(/[^/]+)?)$`)

// checkEntryNames finds what keeps an archive from being read at all.
func (c *checker) checkEntryNames() {
	seen := map[string]bool{}
	var nested string
	for _, entry := range c.files.Archive.File {
		name := strings.TrimSuffix(entry.Name, "/")
		switch {
		case name == ".":
		case !fs.ValidPath(name) || strings.Contains(name, `\`):
			c.fault(printable(entry.Name), `is not a plain relative name: an entry cannot start with / or ./, nor hold .. or \`)
		case seen[name]:
			c.fault(printable(name), "is in the archive twice")
		case path.Base(name) == charmfile.MetadataFile && nested == "":
			nested = name
		}
		seen[name] = true
	}
	if nested != "" && !seen[charmfile.MetadataFile] {
		c.fault(printable(nested), "must be at the archive's root: zip the folder's content, not the folder")
	}
}

// checkManifest checks manifest.yaml and returns the architectures it lists.
func checkManifest(manifest *node) (architectures []string) {
	manifest.mustBe(mapping)
	for _, base := range manifest.need("bases").items() {
		base.record("name", "channel", "architectures")
		base.need("name").oneOf("ubuntu", "centos", "windows", "osx", "opensuse", "genericlinux")
		base.need("channel").matching(channelPattern, `a release such as "22.04"`)
		for _, item := range base.get("architectures").items() {
			name, ok := item.text()
			if architecture := charmfile.Architecture(name); architecture != "" {
				architectures = append(architectures, architecture)
			} else if ok {
				item.oneOf("amd64", "arm64", "ppc64el", "s390x", "riscv64")
			}
		}
	}
	return architectures
}

func (c *checker) checkRevision() {
	data, err := charmfile.ReadFile(c.files, charmfile.RevisionFile)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	if err != nil {
		c.fault(charmfile.RevisionFile, "cannot be read: %v", err)
		return
	}
	var revision int
	if _, err := fmt.Fscan(bytes.NewReader(data), &revision); err != nil {
		c.faultAt(charmfile.RevisionFile, 1, "must hold a whole number")
	}
}

func (c *checker) checkFileKinds() {
	err := c.files.Walk(func(name string, info fs.FileInfo) error {
		switch mode := info.Mode(); {
		case mode&fs.ModeSymlink != 0:
			if _, err := c.files.LinkTarget(name); err != nil {
				c.fault(printable(name), "%v", err)
			}
		case !mode.IsDir() && !mode.IsRegular():
			c.fault(printable(name), "is a pipe, socket or device, which a charm cannot hold")
		}
		return nil
	})
	if err != nil {
		c.fault(".", "cannot be listed: %v", err)
	}
}

// checkDispatch finds what Juju deploys without complaint and then cannot run.
func (c *checker) checkDispatch(architectures []string) {
	const name = charmfile.DispatchFile
	info, err := fs.Stat(c.files, name)
	if err != nil {
		if !c.has("hooks") {
			c.fault(name, "is missing and so is hooks/, which leaves Juju nothing to run")
		}
		return
	}
	if info.Mode()&fs.ModeSymlink != 0 {
		return
	}
	if info.Mode()&0o100 == 0 {
		c.fault(name, "is not executable, and Juju will not make it so: give it mode 0755")
	}
	data, err := c.readHead(name)
	if err != nil {
		c.fault(name, "cannot be read: %v", err)
		return
	}
	if line, _, _ := bytes.Cut(data, []byte("\n")); bytes.HasPrefix(line, []byte("#!")) {
		if bytes.HasSuffix(line, []byte("\r")) {
			c.faultAt(name, 1, "ends in CRLF, so its interpreter will not be found: save it with LF line ends")
		}
		return
	}
	machine, ok := elfMachine(data, info.Size())
	if !ok {
		c.fault(name, "is neither a Linux program nor a script that starts with #!")
		return
	}
	builtFor := map[elf.Machine]string{
		elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_PPC64: "ppc64el", elf.EM_S390: "s390x", elf.EM_RISCV: "riscv64",
	}[machine]
	if i := slices.IndexFunc(architectures, func(a string) bool { return a != builtFor }); i >= 0 {
		c.fault(name, "is not built for %s, which manifest.yaml lists: pack one archive for each architecture", architectures[i])
	}
}

// readHead returns the start of a file. It reads on to the end, where an archive
// finds out whether the entry is damaged.
func (c *checker) readHead(name string) ([]byte, error) {
	file, err := c.files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	head, err := io.ReadAll(io.LimitReader(file, 4096))
	if err == nil {
		_, err = io.Copy(io.Discard, file)
	}
	return head, err
}

// elfMachine returns what a program is built for, given its start and its size.
// It reports false for any other file, and for a program that was cut short.
func elfMachine(head []byte, size int64) (elf.Machine, bool) {
	if len(head) < elf.EI_NIDENT || !bytes.HasPrefix(head, []byte(elf.ELFMAG)) {
		return elf.EM_NONE, false
	}
	if elf.Class(head[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return elf.EM_NONE, true // Juju has no such architecture.
	}
	var order binary.ByteOrder = binary.LittleEndian
	if elf.Data(head[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	var header elf.Header64
	_, err := binary.Decode(head, order, &header)
	return elf.Machine(header.Machine), err == nil && header.Shoff+uint64(header.Shnum)*uint64(header.Shentsize) <= uint64(size)
}

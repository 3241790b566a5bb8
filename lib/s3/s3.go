// Package s3 implements the requirer of the s3 interface, over which a charm gets
// a bucket and the keys to it. It speaks version 1, whose keys travel in a Juju
// secret, and version 0, whose providers write them in clear.
//
// Call [Requirer.Ask] in every hook, on every unit. It leaves to the leader what
// is the leader's, and writes only what changed.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/gateway-tls/gateway-tls/internal/field"
	"github.com/gateway-tls/gateway-tls/internal/leader"
	"github.com/gateway-tls/gateway-tls/lib/internal/dataplatform"
	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Request says which bucket a charm would like. The provider may give another.
type Request struct {
	// Bucket is the application's name if empty, with "-bucket" after a name that
	// is too short for S3.
	Bucket string
	// Path is a prefix within the bucket.
	Path string
}

// Bucket is how to reach a bucket. Only Status is set until it is Ready, and
// afterwards only Name and the keys are certain. Printing or logging it leaves
// out the keys.
type Bucket struct {
	// Status is active once the bucket is ready, and otherwise says what is
	// missing. A charm that cannot do without a bucket reports it.
	Status juju.Status

	Name, Path           string
	AccessKey, SecretKey string
	// Endpoint is the server's URL.
	Endpoint, Region string
	// PathStyle puts the bucket's name in a URL's path instead of its host.
	PathStyle bool
	// APIVersion is that of the signature, "2" or "4".
	APIVersion   string
	StorageClass string
	// CA holds the certificates to trust, as PEM.
	CA string
	// Attributes are metadata for the objects, such as encryption headers.
	Attributes []string
}

// Ready reports whether the bucket can be used.
func (b Bucket) Ready() bool { return b.Status.Level == juju.LevelActive }

// String describes the bucket without its keys.
func (b Bucket) String() string {
	if !b.Ready() {
		return "no bucket"
	}
	return fmt.Sprintf("bucket %s at %s", b.Name, cmp.Or(b.Endpoint, "the default endpoint"))
}

// GoString keeps the keys out of %#v.
func (b Bucket) GoString() string { return b.String() }

// LogValue keeps the keys out of logs.
func (b Bucket) LogValue() slog.Value { return slog.StringValue(b.String()) }

// Requirer is the application's side.
type Requirer struct {
	// Endpoint is the name under "requires" in the charm's metadata. Give it a
	// limit of 1.
	Endpoint string
}

// Ask makes the request on the oldest relation and returns its answer.
//
// An error means that nothing is known, so return it and leave the workload as
// it is. Unusable data from the provider gives one that matches errors.NotValid
// and is a blocked [juju.Status].
func (r Requirer) Ask(ctx context.Context, h *juju.Hook, request Request) (Bucket, error) {
	relations, err := h.Relations(ctx, r.Endpoint)
	if err != nil {
		return Bucket{}, err
	}
	if len(relations) == 0 {
		return Bucket{Status: juju.Blocked("no bucket; integrate %s:%s with a provider of s3", h.Unit.App(), r.Endpoint)}, nil
	}
	relation := relations[0]
	request.Bucket = cmp.Or(request.Bucket, defaultName(h.Unit.App()))
	ours := juju.Databag{
		"bucket": request.Bucket, "path": request.Path, "requested-secrets": `["access-key","secret-key"]`,
		// The interface's schema asks for lib-version, and s3-integrator's library reads version.
		"lib-version": "1.0", "version": "1",
	}
	if err := leader.SetAppData(ctx, h, relation, ours); err != nil {
		return Bucket{}, err
	}
	theirs, err := dataplatform.Read(ctx, h, relation, "secret-extra")
	if err != nil {
		return Bucket{}, err
	}
	if theirs["access-key"] == "" || theirs["secret-key"] == "" {
		return Bucket{Status: juju.Waiting("waiting for a bucket from %s", relation.RemoteApp)}, nil
	}
	bucket, err := decode(theirs, request)
	if err != nil {
		return Bucket{}, field.Blocked("cannot use the bucket of %s: %v", relation.RemoteApp, err)
	}
	return bucket, nil
}

func defaultName(app string) string {
	const shortest = 3
	if len(app) < shortest {
		return app + "-bucket"
	}
	return app
}

const maxAttributes = 64 << 10

func decode(theirs juju.Databag, request Request) (Bucket, error) {
	var data struct {
		Chain []string `json:"tls-ca-chain" databag:"json"`
	}
	if size := len(theirs["attributes"]); size > maxAttributes {
		return Bucket{}, field.Invalid("attributes is %d bytes long; the limit is %d", size, maxAttributes)
	}
	if err := theirs.Decode(&data); err != nil {
		return Bucket{}, field.Invalid("tls-ca-chain must be a JSON list of text")
	}
	ca, err := asPEM(data.Chain)
	return Bucket{
		Status: juju.Active(""), Name: cmp.Or(theirs["bucket"], request.Bucket), Path: cmp.Or(theirs["path"], request.Path),
		AccessKey: theirs["access-key"], SecretKey: theirs["secret-key"],
		Endpoint: strings.TrimSpace(theirs["endpoint"]), Region: strings.TrimSpace(theirs["region"]),
		PathStyle:  strings.EqualFold(theirs["s3-uri-style"], "path"),
		APIVersion: theirs["s3-api-version"], StorageClass: theirs["storage-class"], CA: ca, Attributes: attributes(theirs["attributes"]),
	}, err
}

// attributes reads a JSON list, or the text with commas that s3-integrator sends in
// version 1.
func attributes(text string) []string {
	if text == "" {
		return nil
	}
	var list []string
	if err := json.Unmarshal([]byte(text), &list); err == nil {
		return list
	}
	var all []string
	for attribute := range strings.SplitSeq(text, ",") {
		all = append(all, strings.TrimSpace(attribute))
	}
	return slices.DeleteFunc(all, func(attribute string) bool { return attribute == "" })
}

// asPEM joins a chain. The interface asks for base64, and providers send PEM.
func asPEM(chain []string) (string, error) {
	const begin = "-----BEGIN"
	var joined []byte
	for _, entry := range chain {
		data := []byte(entry)
		if !strings.Contains(entry, begin) {
			decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(entry))
			if err != nil {
				return "", field.Invalid("tls-ca-chain has an entry that is neither PEM nor base64")
			}
			data = decoded
		}
		if len(data) == 0 {
			continue
		}
		if !bytes.Contains(data, []byte(begin)) {
			data = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: data})
		}
		joined = append(append(joined, bytes.TrimSpace(data)...), '\n')
	}
	return string(joined), nil
}

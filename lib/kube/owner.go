package kube

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/juju/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/gateway-tls/gateway-tls/lib/juju"
)

// Ownership has labels of its own, because Juju's admission webhook and other
// tools write the app.kubernetes.io ones.
const (
	keyPrefix        = "gateway-tls.github.io/"
	appLabel         = keyPrefix + "app"
	modelLabel       = keyPrefix + "model"
	formatAnnotation = keyPrefix + "format"
	digestAnnotation = keyPrefix + "digest"

	format = "1"
)

// Owns reports whether this application manages an object. One whose labels
// were stripped is still known by who wrote its fields.
func (c *Client) Owns(object Object) bool {
	if object.Labels[appLabel] != "" && object.Labels[modelLabel] != "" {
		return c.ownerLabels().AsSelectorPreValidated().Matches(labels.Set(object.Labels))
	}
	return slices.ContainsFunc(object.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == c.fieldManager()
	})
}

// Selector returns the label selector for this application's objects.
func (c *Client) Selector() string { return c.ownerLabels().String() }

func (c *Client) ownerLabels() labels.Set {
	return labels.Set{appLabel: labelValue(c.hook.Unit.App()), modelLabel: labelValue(c.Namespace)}
}

// courtesyLabels are for people and dashboards. Nothing depends on them.
func (c *Client) courtesyLabels() labels.Set {
	app := c.hook.Unit.App()
	return labels.Set{
		"app.kubernetes.io/managed-by": labelValue(app),
		"app.kubernetes.io/instance":   labelValue(app + "-" + c.Namespace),
	}
}

func (c *Client) fieldManager() string {
	return labelValue(c.Namespace) + "/" + labelValue(c.hook.Unit.App())
}

// checkOwn refuses an object that this release of this application may not change.
func (c *Client) checkOwn(object Object) error {
	if !c.Owns(object) {
		return foreign(object)
	}
	return c.checkFormat(object)
}

func (c *Client) checkFormat(object Object) error {
	if written := object.Annotations[formatAnnotation]; written != "" && written != format && c.Owns(object) {
		return juju.Blocked("%s was written in format %q by a newer release and is left alone; refresh to that release", object, written)
	}
	return nil
}

func foreign(object Object) error {
	by := "someone else"
	for _, label := range []string{appLabel, "app.juju.is/created-by", "app.kubernetes.io/managed-by", "app.kubernetes.io/instance"} {
		if owner := object.Labels[label]; owner != "" {
			by += " (" + owner + ")"
			break
		}
	}
	return errors.WithType(juju.Blocked("%s is managed by %s; remove it or configure another name", object, by), errors.AlreadyExists)
}

// labelValue shortens a name that is too long for a label, keeping it unique.
func labelValue(name string) string {
	if len(name) <= validation.LabelValueMaxLength {
		return name
	}
	return name[:validation.LabelValueMaxLength-13] + "-" + digest([]byte(name))[:12]
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

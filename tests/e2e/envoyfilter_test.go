package e2e

import (
	"encoding/json"
	"slices"
	"testing"

	extauthz "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	mutation "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	hcm "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	matcher "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	istio "istio.io/api/networking/v1alpha3"
)

// The CRD takes any patch, so only Envoy's own types can show that it is valid.
// protojson refuses unknown fields.
func TestTheAuthFilterIsValidForIstioAndEnvoy(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		data             string
		toAuth, upstream []string
	}{
		"with headers": {
			data:     "{service: login, port: 4180, allowed-request-headers: [cookie], allowed-response-headers: [kubeflow-userid]}",
			toAuth:   []string{"cookie"},
			upstream: []string{"kubeflow-userid"},
		},
		"without headers": {data: "{service: login, port: 4180}"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newInProcess(t, nil)
			m.relateAuth(c.data)
			m.settleActive()

			var list struct {
				Items []struct{ Spec json.RawMessage }
			}
			require.NoError(t, shared.Get(t.Context(), "/apis/networking.istio.io/v1alpha3/namespaces/"+m.Name()+"/envoyfilters", &list))
			require.Len(t, list.Items, 1)
			var filter istio.EnvoyFilter
			require.NoError(t, protojson.Unmarshal(list.Items[0].Spec, &filter))
			assert.Equal(t, map[string]string{"test": m.Name()}, filter.GetWorkloadSelector().GetLabels())

			var ports []uint32
			var removed []string
			for _, patch := range filter.GetConfigPatches() {
				ports = append(ports, patch.GetMatch().GetListener().GetPortNumber())
				assert.Equal(t, istio.EnvoyFilter_HTTP_FILTER, patch.GetApplyTo())
				assert.Equal(t, istio.EnvoyFilter_GATEWAY, patch.GetMatch().GetContext())

				config := decodeFilter(t, patch.GetPatch())
				if strip, ok := config.(*mutation.HeaderMutation); ok {
					for _, change := range strip.GetMutations().GetRequestMutations() {
						removed = append(removed, change.GetRemove())
					}
					continue
				}
				require.IsType(t, &extauthz.ExtAuthz{}, config)
				authz := config.(*extauthz.ExtAuthz)
				assert.False(t, authz.GetFailureModeAllow())
				service := authz.GetHttpService()
				assert.Equal(t, "outbound|4180||login."+m.Name()+".svc.cluster.local", service.GetServerUri().GetCluster())
				assert.Equal(t, c.toAuth, headers(authz.GetAllowedHeaders()))
				assert.Equal(t, c.upstream, headers(service.GetAuthorizationResponse().GetAllowedUpstreamHeaders()))
			}
			assert.Contains(t, ports, uint32(8080))
			assert.Equal(t, c.upstream, slices.Compact(removed), "a client cannot set them itself")
		})
	}
}

// decodeFilter returns the validated configuration of a patch's HTTP filter.
func decodeFilter(t *testing.T, patch *istio.EnvoyFilter_Patch) proto.Message {
	value, err := protojson.Marshal(patch.GetValue())
	require.NoError(t, err)
	var filter hcm.HttpFilter
	require.NoError(t, protojson.Unmarshal(value, &filter))
	require.NoError(t, filter.ValidateAll())
	config, err := filter.GetTypedConfig().UnmarshalNew()
	require.NoError(t, err)
	require.NoError(t, config.(interface{ ValidateAll() error }).ValidateAll())
	return config
}

func headers(list *matcher.ListStringMatcher) (names []string) {
	for _, pattern := range list.GetPatterns() {
		names = append(names, pattern.GetExact())
	}
	return names
}

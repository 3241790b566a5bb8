package main

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// apiCounter is a proxy on loopback that counts the requests which it passes to
// the API server. Clients bring their own credentials.
type apiCounter struct {
	// kubeconfig is the path of a kubeconfig file that goes through the proxy.
	kubeconfig string
	requests   atomic.Int64
	server     *httptest.Server
}

// startAPICounter starts a proxy for the cluster in the kubeconfig file direct,
// and writes a copy that uses it to the path counted.
func startAPICounter(direct, counted string) (*apiCounter, error) {
	file, err := clientcmd.LoadFromFile(direct)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	if proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(config)); err != nil {
		return nil, err
	}

	c := &apiCounter{kubeconfig: counted}
	c.server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.requests.Add(1)
		proxy.ServeHTTP(w, r)
	}))
	for _, cluster := range file.Clusters {
		cluster.Server = c.server.URL
		cluster.CertificateAuthorityData = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.server.Certificate().Raw})
	}
	if err := clientcmd.WriteToFile(*file, counted); err != nil {
		c.stop()
		return nil, err
	}
	return c, nil
}

// take returns the number of requests since the last call.
func (c *apiCounter) take() int { return int(c.requests.Swap(0)) }

func (c *apiCounter) stop() { c.server.Close() }

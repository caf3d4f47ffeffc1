package harness

import (
	"errors"
	"net"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// APIServiceIP is the address of the Service named kubernetes, at which Pods look for the API server.
// The server listens on loopback only, so whoever runs a node must forward this address to it.
const APIServiceIP = "10.0.0.1"

// admitNodes gives kubelets the rights that they have in a real cluster, and has the API server present
// a certificate that is also valid for APIServiceIP. envtest keeps a certificate that it finds.
func (c *Cluster) admitNodes() error {
	server := c.environment.ControlPlane.GetAPIServer()
	server.Configure().Set("authorization-mode", "Node,RBAC").Set("enable-admission-plugins", "NodeRestriction")
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", []net.IP{net.ParseIP(APIServiceIP)}, nil)
	if err != nil {
		return err
	}
	server.CA = chain
	return errors.Join(
		os.WriteFile(filepath.Join(server.CertDir, "apiserver.crt"), chain, 0o600),
		os.WriteFile(filepath.Join(server.CertDir, "apiserver.key"), key, 0o600),
		// Where envtest finds a certificate, it makes no key for service accounts' tokens either.
		os.WriteFile(filepath.Join(server.CertDir, "sa-signer.crt"), chain, 0o600),
		os.WriteFile(filepath.Join(server.CertDir, "sa-signer.key"), key, 0o600),
	)
}

func (c *Cluster) startNodeControllers() error {
	authority := filepath.Join(c.Directory, "ca.crt")
	if err := os.WriteFile(authority, c.Config.CAData, 0o600); err != nil {
		return err
	}
	// An emulated node on a busy machine may be late with its heartbeat, and must not lose its Pods for that.
	c.controllerManager.flags = []string{"--root-ca-file=" + authority, "--node-monitor-grace-period=10m"}
	if err := c.StartControllerManager(); err != nil {
		return err
	}
	_, err := c.Run(Asset("kube-scheduler"), "--kubeconfig="+c.Kubeconfig, "--secure-port=0", "--leader-elect=false")
	return err
}

// NodeKubeconfig returns a kubeconfig with which a node's kubelet finds the API server at APIServiceIP.
func (c *Cluster) NodeKubeconfig(name string) ([]byte, error) {
	user, err := c.environment.AddUser(envtest.User{Name: "system:node:" + name, Groups: []string{"system:nodes"}}, nil)
	if err != nil {
		return nil, err
	}
	config := user.Config()
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: "https://" + APIServiceIP, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: config.CertData, ClientKeyData: config.KeyData}},
	})
}

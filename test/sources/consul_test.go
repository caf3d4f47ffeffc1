//go:build unix

package sources

import (
	"fmt"
	"testing"

	"github.com/vapmirror/vapmirror/internal/inventory/pollerr"
)

// A server can't run without its RPC and LAN gossip ports. They are on loopback, and it joins nothing.
const consulConfig = `
bind_addr = "127.0.0.1"
client_addr = "127.0.0.1"
advertise_addr = "127.0.0.1"
node_name = "test"
disable_update_check = true
disable_anonymous_signature = true
disable_remote_exec = true
connect { enabled = false }
ports { http = %d, server = %d, serf_lan = %d, serf_wan = -1, dns = -1, https = -1, grpc = -1 }
acl { enabled = true, default_policy = "deny", tokens { master = %[4]q, agent = %[4]q } }
`

func TestRealConsul(t *testing.T) {
	t.Parallel()
	const token, powerless = "11111111-1111-1111-1111-111111111111", "22222222-2222-2222-2222-222222222222"
	consul, ports := findProgram(t, "consul"), freePorts(t, 3)
	consul.start(t, "agent", "-dev", "-config-file", consul.writeFile(t, "consul.hcl", fmt.Sprintf(consulConfig, ports[0], ports[1], ports[2], token)))
	admin := api{fmt.Sprint("http://127.0.0.1:", ports[0]), token}
	admin.call(t, "PUT", "/v1/acl/token", `{"SecretID":"`+powerless+`"}`)
	admin.call(t, "PUT", "/v1/catalog/register", `{"Node":"other","Address":"127.0.0.1","Service":{"Service":"web","Tags":["b","a"]}}`)
	for key, value := range map[string]string{"": "", "gen4": "retired", "gen5": "available\n", "general": "available"} {
		admin.call(t, "PUT", "/v1/kv/node-classes/"+key, value)
	}

	values := secrets{"token": token}
	kv := newReader(t, sample(t, "consul-kv", admin.address), values)
	confirms(t, kv, entries{"gen5": "{}", "general": "{}"})
	admin.call(t, "DELETE", "/v1/kv/node-classes/gen5", "")
	confirms(t, kv, entries{"general": "{}"})

	spec := sample(t, "consul-catalog", admin.address)
	spec.Select.Where = "item != 'consul'" // It registers itself when it likes.
	catalog := newReader(t, spec, values)
	confirms(t, catalog, entries{"web": `{"tags":["a","b"]}`})

	// A token that may read nothing gets an empty 200, which newer servers mark as filtered.
	values["token"] = powerless
	_, err := catalog.Read(t.Context())
	if reason := pollerr.ReasonOf(err); reason != pollerr.TooFewEntries && reason != pollerr.Incomplete {
		t.Fatalf("a powerless token gave %v", err)
	}
}

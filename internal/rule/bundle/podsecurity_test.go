package bundle_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"
	"sigs.k8s.io/yaml"
)

var policyOfCheck = map[policy.CheckID]string{
	"appArmorProfile":            "pss-baseline-apparmor",
	"capabilities_baseline":      "pss-baseline-capabilities",
	"hostNamespaces":             "pss-baseline-host-namespaces",
	"hostPathVolumes":            "pss-baseline-host-path",
	"hostPorts":                  "pss-baseline-host-ports",
	"hostProbesAndHostLifecycle": "pss-baseline-host-probes",
	"privileged":                 "pss-baseline-privileged",
	"procMount":                  "pss-baseline-proc-mount",
	"seLinuxOptions":             "pss-baseline-selinux",
	"seccompProfile_baseline":    "pss-baseline-seccomp",
	"sysctls":                    "pss-baseline-sysctls",
	"windowsHostProcess":         "pss-baseline-host-process",
	"allowPrivilegeEscalation":   "pss-restricted-privilege-escalation",
	"capabilities_restricted":    "pss-restricted-capabilities",
	"procMount_restricted":       "pss-restricted-proc-mount",
	"restrictedVolumes":          "pss-restricted-volume-types",
	"runAsNonRoot":               "pss-restricted-run-as-non-root",
	"runAsUser":                  "pss-restricted-run-as-user",
	"seccompProfile_restricted":  "pss-restricted-seccomp",
}

func TestAgreesWithPodSecurityAdmission(t *testing.T) {
	upstream, err := policy.NewEvaluator(policy.DefaultChecks(), nil)
	require.NoError(t, err)
	pods := fixtures(t)
	t.Logf("%d fixtures", len(pods))
	g := generator{rand.New(rand.NewPCG(1, 2))}
	generated := 1000
	if testing.Short() {
		generated = 200
	}
	for range generated {
		pods = append(pods, g.pod())
	}
	for _, level := range []api.Level{api.LevelBaseline, api.LevelRestricted} {
		refusalsOf := judge(t, "pss-"+string(level))
		seen, admitted := map[policy.CheckID]map[bool]bool{}, 0
		for _, pod := range pods {
			refusals := refusalsOf(pod)
			text, _ := yaml.Marshal(pod)
			results := upstream.EvaluatePod(api.LevelVersion{Level: level, Version: api.LatestVersion()}, &pod.ObjectMeta, &pod.Spec)
			require.Equal(t, policy.AggregateCheckResults(results).Allowed, len(refusals) == 0, "%s: %v\n%s", level, refusals, text)
			if len(refusals) == 0 {
				admitted++
			}
			for _, check := range policy.DefaultChecks() {
				if check.Level == api.LevelBaseline || check.Level == level {
					allowed := check.Versions[len(check.Versions)-1].CheckPod(&pod.ObjectMeta, &pod.Spec).Allowed
					require.Equal(t, allowed, refusals[policyOfCheck[check.ID]] == "", "%s: %v\n%s", check.ID, refusals, text)
					if seen[check.ID] == nil {
						seen[check.ID] = map[bool]bool{}
					}
					seen[check.ID][allowed] = true
				}
			}
		}
		for id, outcomes := range seen {
			assert.Len(t, outcomes, 2, "%s must both pass and fail", id)
		}
		assert.Positive(t, admitted)
		t.Logf("%s: %d checks, %d Pods, %d admitted", level, len(seen), len(pods), admitted)
	}
}

// fixtures reads upstream's newest test Pods from its module, since its package doesn't export them.
func fixtures(t *testing.T) []*corev1.Pod {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Module.Dir}}", "k8s.io/pod-security-admission/policy").Output()
	require.NoError(t, err)
	directory := strings.TrimSpace(string(out))
	minor := strings.Split(directory[strings.LastIndex(directory, "@"):], ".")[1]
	paths, err := filepath.Glob(filepath.Join(directory, "test", "testdata", "*", "v1."+minor, "*", "*.yaml"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	var pods []*corev1.Pod
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		pod := &corev1.Pod{}
		require.NoError(t, yaml.Unmarshal(content, pod))
		for i, volume := range pod.Spec.Volumes {
			if volume.VolumeSource == (corev1.VolumeSource{}) {
				pod.Spec.Volumes[i].EmptyDir = &corev1.EmptyDirVolumeSource{} // The server's default, which upstream relies on.
			}
		}
		pods = append(pods, pod)
	}
	return pods
}

// generator makes Pods that are restricted but for a few fields.
type generator struct{ *rand.Rand }

// mostly returns the usual value, and now and then one of the others.
func mostly[T any](g generator, usual T, others ...T) T {
	if g.IntN(8) > 0 {
		return usual
	}
	return others[g.IntN(len(others))]
}

func (g generator) pod() *corev1.Pod {
	c := g.securityContext()
	pod := &corev1.Pod{Spec: corev1.PodSpec{
		HostNetwork: mostly(g, false, false, true), HostPID: mostly(g, false, false, true), HostIPC: mostly(g, false, false, true),
		HostUsers: mostly(g, nil, new(false), new(false), new(true)),
		OS:        mostly(g, nil, &corev1.PodOS{Name: corev1.Linux}, &corev1.PodOS{Name: corev1.Windows}),
		SecurityContext: mostly(g, &corev1.PodSecurityContext{
			RunAsUser: c.RunAsUser, SELinuxOptions: c.SELinuxOptions, WindowsOptions: c.WindowsOptions, AppArmorProfile: c.AppArmorProfile,
			RunAsNonRoot:   mostly(g, new(true), nil, new(false)),
			SeccompProfile: mostly(g, &corev1.SeccompProfile{Type: "RuntimeDefault"}, nil, &corev1.SeccompProfile{Type: "Unconfined"}),
			Sysctls:        mostly(g, nil, []corev1.Sysctl{{Name: "net.ipv4.tcp_rmem"}}, []corev1.Sysctl{{Name: "net.ipv4.tcp_wmem"}, {Name: "kernel.msgmax"}}),
		}, nil),
		Volumes: []corev1.Volume{{Name: "data", VolumeSource: mostly(g, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}},
			corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}}, corev1.VolumeSource{NFS: &corev1.NFSVolumeSource{}},
			corev1.VolumeSource{Image: &corev1.ImageVolumeSource{}}, corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{}})}},
	}}
	const appArmor = corev1.DeprecatedAppArmorBetaContainerAnnotationKeyPrefix + "c0"
	pod.Annotations = mostly(g, nil, map[string]string{appArmor: "unconfined"}, map[string]string{appArmor: "localhost/a"},
		map[string]string{appArmor: ""}, map[string]string{appArmor: "runtime/default", "other": "unconfined"})
	windows := pod.Spec.OS != nil && pod.Spec.OS.Name == corev1.Windows
	if windows && pod.Spec.SecurityContext != nil {
		pod.Spec.SecurityContext.SeccompProfile = nil
	}
	for i := range 1 + g.IntN(3) {
		container := g.container(fmt.Sprint("c", i))
		if pod.Spec.HostNetwork {
			container.Ports = nil // Defaulting would make them host ports, after upstream has judged.
		}
		if c := container.SecurityContext; windows && c != nil {
			c.Capabilities, c.SeccompProfile = nil, nil // No server accepts these on Windows.
		}
		switch place := g.IntN(3); {
		case i == 0 || place == 0:
			pod.Spec.Containers = append(pod.Spec.Containers, container)
		case place == 1:
			pod.Spec.InitContainers = append(pod.Spec.InitContainers, container)
		default:
			pod.Spec.EphemeralContainers = append(pod.Spec.EphemeralContainers, corev1.EphemeralContainer{EphemeralContainerCommon: corev1.EphemeralContainerCommon(container)})
		}
	}
	return pod
}

func (g generator) container(name string) corev1.Container {
	c := corev1.Container{
		Name: name, Image: "app:1", SecurityContext: mostly(g, g.securityContext(), nil, &corev1.SecurityContext{}),
		Ports: mostly(g, nil, []corev1.ContainerPort{{ContainerPort: 80}}, []corev1.ContainerPort{{ContainerPort: 80}, {ContainerPort: 81, HostPort: 81}}),
	}
	host := mostly(g, "", "example.com")
	handler := corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Host: host}}
	if g.IntN(2) == 0 {
		handler = corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Host: host}}
	}
	probe, hook := &corev1.Probe{ProbeHandler: handler}, &corev1.LifecycleHandler{HTTPGet: handler.HTTPGet, TCPSocket: handler.TCPSocket}
	switch g.IntN(8) {
	case 0:
		c.LivenessProbe = probe
	case 1:
		c.ReadinessProbe = probe
	case 2:
		c.StartupProbe = probe
	case 3:
		c.Lifecycle = &corev1.Lifecycle{PostStart: hook}
	case 4:
		c.Lifecycle = &corev1.Lifecycle{PreStop: hook}
	}
	return c
}

func (g generator) securityContext() *corev1.SecurityContext {
	type names = []corev1.Capability
	return &corev1.SecurityContext{
		Privileged:               mostly(g, nil, new(true), new(false)),
		AllowPrivilegeEscalation: mostly(g, new(false), nil, new(true)),
		RunAsNonRoot:             mostly(g, nil, new(true), new(false)),
		RunAsUser:                mostly(g, nil, new(int64(0)), new(int64(1000))),
		ProcMount:                mostly(g, nil, new(corev1.DefaultProcMount), new(corev1.UnmaskedProcMount)),
		WindowsOptions:           mostly(g, nil, &corev1.WindowsSecurityContextOptions{HostProcess: new(g.IntN(2) == 0)}),
		SeccompProfile:           mostly(g, nil, &corev1.SeccompProfile{Type: "Localhost"}, &corev1.SeccompProfile{Type: "Unconfined"}),
		AppArmorProfile:          mostly(g, nil, &corev1.AppArmorProfile{Type: "Localhost"}, &corev1.AppArmorProfile{Type: "Unconfined"}),
		SELinuxOptions: mostly(g, nil, &corev1.SELinuxOptions{Type: "container_engine_t"}, &corev1.SELinuxOptions{Level: "s0"},
			&corev1.SELinuxOptions{Type: "spc_t"}, &corev1.SELinuxOptions{User: "u"}, &corev1.SELinuxOptions{Role: "r"}),
		Capabilities: &corev1.Capabilities{
			Drop: mostly(g, names{"ALL"}, nil, names{"all"}, names{"KILL", "ALL"}),
			Add:  mostly(g, nil, names{"NET_BIND_SERVICE"}, names{"CHOWN"}, names{"CHOWN", "NET_RAW"}, names{"CAP_CHOWN"}),
		},
	}
}

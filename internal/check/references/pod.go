package references

import (
	"fmt"
	"regexp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/vapmirror/vapmirror/internal/input/kinds"
)

// rootCA is the ConfigMap that every namespace is given.
const rootCA = "kube-root-ca.crt"

// followPod collects a Pod's references, except its service account, which an admission plugin already looks up.
func (l *Links) followPod(spec *corev1.PodSpec, path string) {
	for n, volume := range spec.Volumes {
		l.followVolume(volume.VolumeSource, fmt.Sprintf("%s.volumes[%d]", path, n))
	}
	for n, secret := range spec.ImagePullSecrets {
		l.needLocal(fmt.Sprintf("%s.imagePullSecrets[%d]", path, n), &kinds.Secrets, secret.Name, nil)
	}
	for n, container := range spec.InitContainers {
		l.followContainer(container, fmt.Sprintf("%s.initContainers[%d]", path, n))
	}
	for n, container := range spec.Containers {
		l.followContainer(container, fmt.Sprintf("%s.containers[%d]", path, n))
	}
}

func (l *Links) needLocal(path string, resource *kinds.Resource, name string, optional *bool) {
	if name != "" && !ptr.Deref(optional, false) && (*resource != kinds.ConfigMaps || name != rootCA) {
		l.needs = append(l.needs, reference{path: path, resource: resource, name: name})
	}
}

func (l *Links) followVolume(source corev1.VolumeSource, path string) {
	switch {
	case source.ConfigMap != nil:
		l.needLocal(path+".configMap", &kinds.ConfigMaps, source.ConfigMap.Name, source.ConfigMap.Optional)
	case source.Secret != nil:
		l.needLocal(path+".secret", &kinds.Secrets, source.Secret.SecretName, source.Secret.Optional)
	case source.PersistentVolumeClaim != nil:
		l.needLocal(path+".persistentVolumeClaim", &kinds.Claims, source.PersistentVolumeClaim.ClaimName, nil)
	case source.Projected != nil:
		for n, projection := range source.Projected.Sources {
			at := fmt.Sprintf("%s.projected.sources[%d]", path, n)
			if ref := projection.ConfigMap; ref != nil {
				l.needLocal(at, &kinds.ConfigMaps, ref.Name, ref.Optional)
			}
			if ref := projection.Secret; ref != nil {
				l.needLocal(at, &kinds.Secrets, ref.Name, ref.Optional)
			}
		}
	}
}

// serviceAddress matches name.namespace.svc, unless a $(VARIABLE) is part of the name.
var serviceAddress = regexp.MustCompile(`(?:^|[^\w)-])([a-z0-9][-a-z0-9]*)\.([a-z0-9][-a-z0-9]*)\.svc(?:\.cluster\.local)?(?:$|[^\w.-]|\.(?:$|\W))`)

func (l *Links) followContainer(container corev1.Container, path string) {
	for n, source := range container.EnvFrom {
		at := fmt.Sprintf("%s.envFrom[%d]", path, n)
		if ref := source.ConfigMapRef; ref != nil {
			l.needLocal(at, &kinds.ConfigMaps, ref.Name, ref.Optional)
		}
		if ref := source.SecretRef; ref != nil {
			l.needLocal(at, &kinds.Secrets, ref.Name, ref.Optional)
		}
	}
	for n, variable := range container.Env {
		at := fmt.Sprintf("%s.env[%d]", path, n)
		from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if ref := from.ConfigMapKeyRef; ref != nil {
			l.needLocal(at, &kinds.ConfigMaps, ref.Name, ref.Optional)
		}
		if ref := from.SecretKeyRef; ref != nil {
			l.needLocal(at, &kinds.Secrets, ref.Name, ref.Optional)
		}
		for _, match := range serviceAddress.FindAllStringSubmatch(variable.Value, -1) {
			name, namespace := match[1], match[2]
			if name != "kubernetes" || namespace != corev1.NamespaceDefault {
				l.needs = append(l.needs, reference{at + ".value", &kinds.Services, namespace, name})
			}
		}
	}
}

package v1alpha1

// GuardPolicy is the name of the chart's policy that lets only the controller write what it publishes.
const GuardPolicy = "vapmirror-guard"

// ControllerAnnotation is the annotation of the guard policy that holds the controller's username.
const ControllerAnnotation = "vapmirror.io/controller"

// DefaultController is the controller's username, unless it is installed elsewhere.
const DefaultController = "system:serviceaccount:" + DefaultNamespace + ":vapmirror-controller"

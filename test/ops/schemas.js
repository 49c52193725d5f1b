/** Why Kubernetes' own schemas refuse each of these objects. Custom resources have no schema there, and are left out. */
export async function schemaFaults(objects) {
  const faults = [];
  for (const object of objects.filter(({ apiVersion }) => apiVersion !== 'monitoring.coreos.com/v1')) {
    try {
      const { [object.kind]: Model } = await import(`kubernetes-models/${object.apiVersion}/${object.kind}`);
      new Model(object).validate();
    } catch (error) {
      faults.push(`${object.kind} ${object.metadata.name}: ${error.message}`);
    }
  }
  return faults;
}

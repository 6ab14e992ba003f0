"""What sets each species of iris apart. It needs scikit-learn, which has the data, and pandas."""

from sklearn.datasets import load_iris

import rulealg as ra

iris = load_iris(as_frame=True)
flowers = iris.data.rename(columns=lambda name: name.removesuffix(" (cm)").replace(" ", "_"))
flowers.insert(0, "species", iris.target_names[iris.target])
db = ra.Database.from_table(flowers)

print("The best two descriptions of each species, by exact search:", db.subgroups("species", top=2, depth=2), sep="\n")
print("\nWhere sepals are widest:", db.subgroups("sepal_width", top=200).diverse(3), sep="\n")

versicolor = ra.hedwig(db).for_target("versicolor")[0]  # the first column is the label
print(f"\nHedwig: {versicolor}, with a WRAcc of {versicolor.wracc:.3f}")
print(f"It is wrong about the flowers {versicolor.violated_by(db).ids}")

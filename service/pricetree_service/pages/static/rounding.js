// Rounding, in units of a figure's last digit. They are whole numbers, so their sums are exact.

export const toUnits = (value, decimals) => Math.round(value * 10 ** decimals);
export const rounded = (value, decimals) => toUnits(value, decimals) / 10 ** decimals || 0; // Never −0.
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const sum = (values) => values.reduce((total, value) => total + value, 0);

// Whole numbers that add up to `total`, by the largest remainder method.
export function apportion(values, total) {
  const units = values.map(Math.round);
  const missing = total - sum(units);
  const step = Math.sign(missing);
  const shortfall = (index) => step * (values[index] - units[index]);
  const neediest = [...values.keys()].sort((one, other) => shortfall(other) - shortfall(one));
  for (let count = 0; count < Math.abs(missing) && neediest.length; count++)
    units[neediest[count % neediest.length]] += step;
  return units;
}

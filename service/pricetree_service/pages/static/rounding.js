// Rounding, in units of a figure's last digit. They are whole numbers, so their sums are exact.

// A half goes to the even number, as in the service's sentences, which stand beside these figures.
export function toUnits(value, decimals) {
  const scaled = value * 10 ** decimals;
  const nearest = Math.round(scaled);
  const isHalf = nearest - scaled === 0.5;
  return isHalf && nearest % 2 !== 0 ? nearest - 1 : nearest;
}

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
